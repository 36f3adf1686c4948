"""A capture takes the names that a Run takes."""

import numpy as np
import pytest

from rtloop.capture import plot
from rtloop.capture.model import CYCLE_COLUMNS, Capture, Description

NAMES = ["daq.ai0", "daq.ai1", "daq.ai2", "daq.ao1", "ctl.out"]
CAPTURE = Capture(
    None, {"time": np.array([0, 0.5])}, {name: np.array([index, 10 + index]) for index, name in enumerate(NAMES)}
)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("daq.ai", [[0, 1, 2], [10, 11, 12]]),
        ("DAQ.ai[1:2]", [[1, 2], [11, 12]]),
        ("daq.ao[1]", [3, 13]),
        ("Ctl.Out", [4, 14]),
    ],
)
def test_a_vector_and_its_parts(name, values):
    assert CAPTURE[name].tolist() == values


@pytest.mark.parametrize("name", ["daq.ao", "daq.ai[2:3]", "daq.ai[2:1]", "daq.a", "daq.ai3"])
def test_no_column_takes_anothers_place(name):
    with pytest.raises(KeyError, match="the capture has no"):
        CAPTURE[name]


def test_its_time():
    assert CAPTURE.time.tolist() == [0, 0.5]


def test_a_wide_vector_goes_by_the_facilitys_names_and_its_plot_names_those_that_move(tmp_path):
    signals = {f"daq.ai{index}": np.array([100.0 - index, 100 - index + (index in (2, 17))]) for index in range(20)}
    names = {signal: f"SR:BPM{index + 1}:X" for index, signal in enumerate(signals)}
    about = Description("fb", "cap", 1, "manual", False, 2, 0, dict.fromkeys(signals, "mm"), "", names=names)
    capture = Capture(about, dict.fromkeys(CYCLE_COLUMNS, np.array([1.0, 2.0])), signals)
    assert capture["SR:BPM3:X"].tolist() == [98, 99]
    plot.draw(capture, tmp_path / "a.svg")
    picture = (tmp_path / "a.svg").read_text()
    assert "SR:BPM3:X" in picture and "SR:BPM18:X" in picture and picture.count("SR:BPM") == 4
