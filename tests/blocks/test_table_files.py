"""Matrix and table files as people save them."""

import numpy as np
import pytest

from blocks.driver import refused

MATRIX = [[1.5, -2, 0.003], [40, 0.5, -6]]
PLAIN = "1.5,-2,0.003\n40,0.5,-6\n"


def read(driver, tmp_path, content):
    path = tmp_path / "table.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return driver.table(path).tolist()


FORMS = {
    "commas": PLAIN,
    "no last line end": PLAIN.strip(),
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "aligned with tabs": "1.5\t\t-2\t0.003\n40\t\t0.5\t-6\n",
    "spaces": "  1.5   -2 0.003 \n 40    0.5    -6\n",
    "commas and spaces": PLAIN.replace(",", " , "),
    "trailing commas": PLAIN.replace("\n", ",\n"),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": ("µm\tµm\tµm\n" + PLAIN.replace(",", "\t")).encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "Latin-1 heading": ("x/µm,y/µm,z/µm\n" + PLAIN).encode("latin-1"),
    "version": "# rtloop-table 1\n" + PLAIN,
    "comments": "# a\n% b\n// c\n\n1.5,-2,0.003 # d\n,,\n40,0.5,-6 % e\n",
    "title and heading": "Response 2024\n\nBPM 1,BPM 2,BPM 3\n" + PLAIN,
    "heading with spaces": "BPM 1 BPM 2 BPM 3\n" + PLAIN.replace(",", " "),
    "a row of units": "a,b,c\n-,(mm),A\n" + PLAIN,
    "quotes": '"a, b","c","d"\n"1.5","-2","0.003"\n"40","0.5","-6"\n',
    "a mark of comment in quotes": '"BPM #1",1.5,-2,0.003\n"BPM #2",40,0.5,-6\n',
    "a comment in quotes": '"# mm, per A",,\n' + PLAIN,
    "inches in a name": 'pipe 2",1.5,-2,0.003\npipe,40,0.5,-6\n',
    "decimal commas": "sep=;\n1,5;-2;0,003\n40;0,5;-6\n",
    "decimal commas and tabs": "1,5\t-2\t0,003\n40\t0,5\t-6\n",
    "row names": "name,a,b,c\nH 1,1.5,-2,0.003\nH 2,40,0.5,-6\n",
    "pandas": ",0,1,2\n0,1.5,-2,0.003\n1,40,0.5,-6\n",
    "pandas with tabs": "\ta\tb\tc\n0\t1.5\t-2\t0.003\n1\t40\t0.5\t-6\n",
    "empty margin": ",a,b,c\n,1.5,-2,0.003\n,40,0.5,-6\n",
    "numpy's print": str(np.array(MATRIX)),
    "MATLAB's save -ascii": "   1.50000e+00  -2.00000e+00   3.00000e-03\r\n   4.00000e+01   5.00000e-01  -6\r\n",
    "MATLAB's script": "R = [1.5 -2 0.003;\n     40 0.5 -6];\n",
    "Octave": "# name: R\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 -2 0.003\n 40 0.5 -6\n\n\n",
    "Fortran": "1.5D+00 -2.0D0 3.0d-3\n+40 .5 -6.\n",
    "typographic minus": PLAIN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_alike(driver, tmp_path, form):
    assert read(driver, tmp_path, FORMS[form]) == MATRIX


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (40, 30)])
@pytest.mark.parametrize("delimiter", " ,;\t")
def test_numpys_numbers_arrive_exactly(driver, tmp_path, shape, delimiter):
    matrix = np.random.default_rng(1).normal(size=shape)
    np.savetxt(tmp_path / "m.txt", matrix, delimiter=delimiter, header="made by numpy")
    assert driver.table(tmp_path / "m.txt").tolist() == matrix.tolist()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "it holds no numbers"),
        ("a,b\n", 'line 1: "a,b" is not a row of numbers'),
        ("1,2,3\n\n4,5\n", "line 3 has 2 numbers, and line 1 has 3"),
        ("1,,3\n4,5,6\n", "line 1, column 2: the cell is empty"),
        ("1\t\t3\n4\t5\t6\n", "line 1, column 2: the cell is empty"),
        ("O.5,2,3\n4,5,6\n", 'line 1, column 1: "O.5": not a number'),
        ("(1),(2)\n4,5\n", 'line 1, column 1: "(1)": not a number'),
        ("1,2\n3,4\nend\n", 'line 3, column 1: "end": not a number'),
        ("1,2.O\n4,5\n", 'line 1, column 2: "2.O"'),
        ("NaN,NaN\n4,5\n", 'line 1, column 1: "NaN": not a finite number'),
        ("1,2\n#DIV/0!,5\n", 'line 2, column 1: "#DIV/0!"'),
        ("1,5%\n2,6%\n", 'line 1, column 2: "5%"'),
        ("1,2\n3,4\nTotal,6\n", 'line 3, column 1: "Total"'),
        ("1,234;2\n3;4\n", "a comma is ambiguous"),
        ("1,5;2\n3;4.5\n", "a comma is ambiguous"),
        ("1,5 2,5\n3,5 4,5\n", "decimal points"),
        ("1;2\n3,4\n", "line 1, column 1"),
        ("   1.0e+03 *\n\n 1 2\n 3 4\n", 'line 1, column 2: "*"'),
        ("1 2\n1e999 3\n", "line 2, column 1"),
        ("# rtloop-table 2\n1\n", 'line 1: the format\'s version is "2". Accepted: 1.'),
        (b"\x93NUMPY\x01\x00", "it is not text"),
    ],
)
def test_says_where_and_why(driver, tmp_path, content, reason):
    with refused(reason):
        read(driver, tmp_path, content)
