"""`rtloop response` and `rtloop invert --load` on a running IOC. tests/offline/orbit has the numerics."""

import json
import subprocess

import numpy as np
import pytest

from rtloop import UserError, cli
from rtloop.orbit import load_matrix
from rtloop.orbit.access import LiveBlock
from rtloop.orbit.bursts import Burst, Player
from support import command
from support.udp import free_address, text

TRUE = np.array([[1, 0.5], [-0.5, 1], [0, 0], [0.2, 0.3]])
SCRIPT = """
    loopCreate fb "rate=2kHz enable=1 timeout=60s"
    loopAddIo fb ring sim "response=[1 0.5; -0.5 1; 0 0; 0.2 0.3] noise=1e-4 ao=tones.out"
    loopAddBlock fb tones multitone "in=[0.1 0.2] monitors=ring.ai actuators=ring.ao limit=1 lease=$(LEASE)"
    loopLoadRecords fb $(P)
"""


def test_a_measurement_that_is_terminated_saves_its_repeats_and_restores_the_block(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(SCRIPT.replace("$(LEASE)", "60s"))
    ioc.wait_for("State", "Running")
    options = ["--amplitude=0.5", "--frequency=80", "--repeats=64", "--json", "-o", "r.csv"]
    words = [*command.RTLOOP, "response", ioc.prefix, *options]
    with subprocess.Popen(words, env=command.environment(), cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            # The sixth repeat is the second at half the amplitude.
            for amplitude in (0.25, 0.5, 0.25):
                ioc.wait_for("tones:amplitude_RBV", [amplitude] * 2, timeout=120)
        finally:
            process.terminate()
        printed = json.load(process.stdout)
    assert (process.returncode, printed["complete"], list(printed["unknown_monitors"])) == (130, False, ["2"])
    np.testing.assert_allclose(np.loadtxt(tmp_path / "r.csv", delimiter=","), TRUE, atol=0.01)
    assert ioc.get("tones:result")[1] != 0 and list(ioc.get("tones:amplitude_RBV")) == [0, 0]
    ioc.wait_for("ring:ao", [0.1, 0.2])


def test_the_tones_end_when_the_command_is_killed(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(SCRIPT.replace("$(LEASE)", "0.5s"))
    ioc.wait_for("State", "Running")
    words = [*command.RTLOOP, "response", ioc.prefix, "--amplitude=0.5", "--frequency=0.1", "-o", tmp_path / "r.csv"]
    with subprocess.Popen(words, env=command.environment()) as process:
        try:
            ioc.wait_for("tones:result", lambda result: result[0] == 1, timeout=120)
        finally:
            process.kill()
    ioc.wait_for("tones:result", [1, 4, 0])
    ioc.wait_for("ring:ao", [0.1, 0.2])


def test_the_inverse_of_a_whole_ring_is_loaded_in_one_cycle(rtloop_ioc, tmp_path):
    """With ones as the input, `changes` counts the cycles in which the first or the last output changed."""
    ioc = rtloop_ioc("""
        loopCreate fb "rate=200Hz enable=1 timeout=60s"
        loopAddIo fb ring sim "inputs=640 disturbance=1 publish=vector"
        loopAddBlock fb inverse matrix "in=ring.ai rows=192 publish=vector"
        loopAddBlock fb changes calc "a=inverse.out0 b=inverse.out191 expr=E:=A!=C||B!=D;C:=A;D:=B;VAL+E"
        loopLoadRecords fb $(P)
    """)
    ioc.wait_for("State", "Running")
    response = np.random.default_rng(1).normal(size=(640, 192))
    np.save(tmp_path / "r.npy", response)
    assert cli.main(["invert", str(tmp_path / "r.npy"), "--load", ioc.prefix]) == 0
    np.testing.assert_allclose(ioc.get("inverse:out"), np.linalg.lstsq(response, np.ones(640))[0], atol=1e-12)
    assert ioc.get("changes:out") == 1

    ioc.put("Hold", 1)
    with pytest.raises(UserError, match="Hold is set"):
        load_matrix(ioc.prefix, np.zeros((192, 640)))
    assert ioc.get("Pending") == 0


@pytest.mark.parametrize(("monitors", "dead"), [("ring.ai", 2), ("ring.ai[1:3]", 1)])
def test_monitors_and_actuators_are_shown_by_their_names(rtloop_ioc, tmp_path, monitors, dead):
    names = "ai.names=BPM:A,BPM:B,BPM:C,BPM:D ao.names=COR:A,COR:B noise="
    script = SCRIPT.replace("noise=", names).replace("monitors=ring.ai", f"monitors={monitors}")
    ioc = rtloop_ioc(script.replace("$(LEASE)", "60s"))
    ioc.wait_for("State", "Running")
    options = ["--amplitude=0.5", "--frequency=80", "--repeats=4", "-o", "r.csv", "--plot", "r.svg"]
    printed = command.rtloop("response", ioc.prefix, *options, cwd=tmp_path).stdout
    assert f"Unknown, and saved as 0: monitors {dead} (BPM:C): no steady response" in printed
    assert all(name in (tmp_path / "r.svg").read_text() for name in ("BPM:B", "BPM:D", "COR:A", "COR:B"))


def test_a_burst_waits_for_a_trigger_that_pauses(rtloop_ioc):
    """Between two ticks, the write to `start` is complete before the block has seen it."""
    address = text(free_address())
    ioc = rtloop_ioc(f"""
        loopCreate sender "rate=1Hz enable=1 timeout=60s"
        loopAddIo sender net udp "to={address} tx=x:f64 x=1"
        loopCreate fb "trigger=net rate=100Hz enable=1 timeout=60s"
        loopAddIo fb net udp "listen={address} rx=x:f64 maxAge=60s fallback=0 startup=0s"
        loopAddIo fb ring sim "plant=loopback ao0=tones.out"
        loopAddBlock fb tones multitone "in=0 monitors=ring.ai0 actuators=ring.ao0 limit=1 lease=60s"
        loopLoadRecords fb $(P)
    """)
    ioc.wait_for("State", "Running")
    player = Player(LiveBlock(ioc, "tones"), [])
    burst = Burst(np.ones(1), np.ones(1), np.zeros(1), settle=0.02, duration=0.1)
    assert player.play(burst)[0] == 1
