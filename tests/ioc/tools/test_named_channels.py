"""The facility's names in what the commands print, save and draw."""

import json

import h5py
import pytest

from rtloop import UserError
from rtloop.capture import files
from rtloop.cli import main
from rtloop.testing import TIMEOUT
from rtloop.tuning import measure_spectra, measure_step
from rtloop.tuning.output import spectra_text
from support.command import rtloop

X1, X2 = "SR:BPM1:X", "SR:BPM2:X"
NAMES = {"daq.ai0": X1, "daq.ai1": X2, "ctl.error0": X1, "ctl.error1": X2}
SCRIPT = f"""
    loopCreate fb "rate=200 enable=1 timeout=60s"
    loopAddIo fb daq sim "response=[1 0; 0 1.5] ao=exc.out disturbanceFrequency=12.5 disturbance=[0 0]"
    loopSet fb daq "ai.names={X1},{X2} ao.names=SR:COR1:H,SR:COR2:H"
    loopAddBlock fb ctl pid "in=daq.ai setpoint=[1 2] ki=40"
    loopAddBlock fb exc excite "in=ctl.out limit=0.5"
    loopAddBlock fb cap capture "signals=daq.ai,ctl.error,ctl.saturated samples=20 pre=10 backlog=10000"
    loopLoadRecords fb $(P)
"""


@pytest.fixture
def ioc(rtloop_ioc):
    ioc = rtloop_ioc(SCRIPT)
    ioc.wait_for("daq:ai", pytest.approx([1, 2], abs=1e-9))
    return ioc


def test_a_capture_keeps_them_in_its_files_and_shows_them(ioc, tmp_path, capsys):
    table, tree, picture = (tmp_path / f"a.{form}" for form in ("csv", "h5", "svg"))
    assert main(["capture", ioc.prefix, "--trigger", "-o", str(tree), f"--timeout={TIMEOUT}s"]) == 0
    assert f"20 samples of {X1}, {X2}" in capsys.readouterr().out
    with h5py.File(tree) as file:
        assert file["signals/daq.ai1"].attrs["name"] == X2 and "name" not in file["signals/ctl.saturated"].attrs
    assert main(["capture", "--from", str(tree), "-o", str(table), "--plot", str(picture)]) == 0
    assert f"# names: {json.dumps(NAMES)}\n" in table.read_text() and X2 in picture.read_text()
    capture = files.load(table)
    assert capture.description.names == NAMES and not capture.description.is_altered
    with pytest.raises(KeyError, match=r"daq\.ai1 and ctl\.error1"):
        capture[X2]


def test_a_stream_and_a_follower_have_them(ioc, tmp_path):
    assert rtloop("capture", ioc.prefix, "--stream=0.1s", "-o", tmp_path / "a.h5").returncode == 0
    assert files.load(tmp_path / "a.h5").description.names == NAMES
    with ioc.follow(count=1, new=True) as follower:
        ioc.put("cap:Trigger", 1)
        assert next(follower).description.names == NAMES


@pytest.mark.timing
def test_a_step_and_a_sweep_take_one_and_autotune_shows_it(ioc, tmp_path, capsys):
    with pytest.raises(UserError, match=f'Did you mean "{X2}". Accepted: 0 to 1, or {X1}, {X2}'):
        measure_step(ioc, 0.5, channel="SR:BPM2:Y")
    step = measure_step(ioc, 0.5, duration=0.4, channel=X2, attempts=8)
    assert step.channels == [1]
    step.save(path := tmp_path / "step.csv")
    assert main(["autotune", str(path), "--terms=i", "--plot", str(tmp_path / "a.svg")]) == 0
    assert f"The plant of channel {X2} has a gain of 1.5" in capsys.readouterr().out
    assert X2 in (tmp_path / "a.svg").read_text()

    sweep = ["--amplitude=0.1", "--lowest=40", "--points=2", "--segments=2", "--no-refine", "--attempts=1", "--json"]
    printed = json.loads(rtloop("bode", ioc.prefix, "--channel", "SR:COR2:H", *sweep).stdout)
    assert (printed["channel"], printed["name"]) == (1, "SR:COR2:H")


@pytest.mark.timing(only=[UserError])
def test_a_spectrum_names_the_noisiest(ioc):
    ioc.put("daq:disturbance", [0.01, 0.2])
    assert f"V in {X2}" in spectra_text(measure_spectra(ioc, duration=0.6, resolution=5))
