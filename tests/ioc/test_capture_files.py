"""The stored forms of a capture, without an IOC."""

import codecs

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtloop.capture import files, image
from rtloop.capture.model import CYCLE_COLUMNS, Capture, Description
from rtloop.errors import UserError


def capture_of(values, cause="a cause"):
    count = np.arange(len(values))
    units = {"z.shot": "", "a.ai0": "µm"}
    description = Description("fb", "cap", 1, cause, False, 1e3, 2**60 + 1, units, "no reason", {"a.b": [1.5]})
    cycles = {name: count.astype(kind) for name, kind in CYCLE_COLUMNS.items()}
    return Capture(description, cycles, {"z.shot": np.array(values, float), "a.ai0": count / 3})


@pytest.mark.parametrize("suffix", [".h5", ".csv"])
@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    values=st.lists(st.floats(allow_nan=False) | st.sampled_from([np.nan, -0.0, 5e-324, 2.0**53 - 1]), max_size=20),
    cause=st.text(st.sampled_from('a,"#:\n µ')),
)
def test_every_double_reads_back_bit_for_bit(tmp_path_factory, suffix, values, cause):
    path = tmp_path_factory.mktemp("capture") / f"a{suffix}"
    original = capture_of(values, cause)
    files.save(original, path)
    loaded = files.load(path)
    assert loaded.description == original.description
    assert list(loaded.signals) == ["z.shot", "a.ai0"]
    assert loaded.signals["z.shot"].tobytes() == np.array(values, float).tobytes()


def test_csv_survives_an_editor_and_names_what_it_cannot_read(tmp_path):
    path = tmp_path / "a.csv"
    files.save(capture_of([1.25, 2.5]), path)
    text = path.read_text()
    path.write_bytes(codecs.BOM_UTF8 + ("# my note\n" + text + "\n\n").replace("\n", "\r\n").encode())
    assert list(files.load(path).signals["z.shot"]) == [1.25, 2.5]

    for old, new, message in [
        ("version: 1", "version: 2", "version 2"),
        ("2.5,", "2;5,", "line 16"),
        ("2.5,", "2,5,", "line 16: it has 9 values for 8 columns"),
        ("sample,tick", "sample;tick", "line 14: expected the columns"),
        ("# cause", "# because", "cause is missing"),
    ]:
        path.write_text(text.replace(old, new))
        with pytest.raises(UserError, match=message):
            files.load(path)


@pytest.mark.parametrize("suffix", [".h5", ".csv", ".replay"])
@pytest.mark.parametrize("contents", [b"", b"1,2\n3,4\n", image.MAGIC + bytes([1, *[0] * 31])])
def test_other_files_are_refused(tmp_path, suffix, contents):
    (tmp_path / f"a{suffix}").write_bytes(contents)
    with pytest.raises(UserError):
        files.load(tmp_path / f"a{suffix}")


def test_a_capture_without_a_checkpoint_says_why(tmp_path):
    with pytest.raises(UserError, match="cannot be replayed: no reason"):
        files.save(capture_of([1]), tmp_path / "a.replay")
    assert not list(tmp_path.iterdir())
