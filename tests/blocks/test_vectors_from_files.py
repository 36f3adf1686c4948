"""The options that give a block's vectors from a file."""

import pytest

from blocks.driver import refused


@pytest.fixture
def path(tmp_path):
    (tmp_path / "t.csv").write_text("magnet,current,field,weight\nQ1,0,10,0.5\nQ2,2,30,-4\n")
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("const file=@ columns=field", [10, 30]),
        ("const value.file=@ value.columns=4", [0.5, -4]),
        ("limit in=daq.ai max.file=@ max.columns=weight", [0.5, -4]),
        ("lookup in=daq.ai file=@ columns=current,field", [20, 30]),
        ("lookup in=daq.ai x=[0 4] y.file=@ y.columns=field", [15, 20]),
        ("matrix in=daq.ai file=@ columns=weight,current", [0.5, 0]),
        ("matrix in=daq.ai matrix.file=@ matrix.columns=3-4", [11, 22]),
        ("statespace in=daq.ai a=0 b=[0 0] c=[0 0] dFile=@ d.columns=3-4", [11, 22]),
    ],
)
def test_a_vector_comes_from_a_file(driver, path, block, expected):
    loop = driver.loop("b " + block.replace("@", str(path)), inputs=2)
    assert loop.run([1, 2]).tolist() == [expected]


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        ("lookup in=daq.ai file=@", "Accepted: rows of 2 (x and y). columns= chooses among a file's columns."),
        ("const file=@", "Accepted: one row or one column"),
        ("const value=1 file=@ columns=2", "value= is given too"),
        ("const value=1 columns=2", "columns=2 needs file="),
        ("gain in=daq.ai in.file=@ in.columns=2", "in= is given too"),
        ("limit in=daq.ai max.file=@ max.columns=wieght", 'max.columns=wieght: no column is named "wieght"'),
        ("lookup in=daq.ai file=@ columns=2,3 y.file=@", "y.file= is given too"),
        ("limit in=daq.ai slew.file=@", "no such option"),
    ],
)
def test_a_mistake_is_named(driver, path, block, reason):
    with refused(reason):
        driver.loop("b " + block.replace("@", str(path)), inputs=2)
