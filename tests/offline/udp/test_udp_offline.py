"""The udp device with no IOC and no socket."""

import numpy as np
import pytest

import rtloop
from offline.loop.loops import make, refused
from rtloop import Mark

RX, TX = "listen=127.0.0.1:5000 rx=x:f32", "to=127.0.0.1:5001 tx=y:f32"
FILE = """{
  version: 1, name: "fb", trigger: "net", rate: "1kHz", enable: true,
  devices: {net: {type: "udp", listen: "192.0.2.1:5000", from: ["192.0.2.7", "192.0.2.8:5001"], to: "239.1.1.1:5001",
                  interface: "absent0", rx: "_:u32=counter x:i16[2]", "x.scale": 0.5, fallback: "hold",
                  tx: "y:i8[4]", y: "net.x", "y.safe": -3}},
}"""


def test_a_loop_file_is_checked_saved_and_run_with_no_network(tmp_path):
    (path := tmp_path / "fb.json5").write_text(FILE)
    assert [finding for finding in rtloop.check(path) if finding.severity == "error"] == []
    rtloop.Loop.load(path).save(tmp_path / "saved.json5")
    loop = rtloop.Loop.load(tmp_path / "saved.json5")
    assert loop["net.y"].tolist() == [-3] * 4
    loop.step({"net.x": [2, 4, 6, 1000]})
    assert (loop["net.y"].tolist(), loop["net.stale"]) == ([1, 2, 3, 127], 0)
    loop.step({"net.x": [8, 10, np.nan, np.nan]})
    assert (loop["net.y"].tolist(), loop["net.stale"]) == ([4, 5, 3, 127], 1)
    assert loop.marks("net.x").tolist() == [0, 0, Mark.STALE, Mark.STALE]


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ("", "give listen= and rx="),
        ("rx=x:f32", "rx= needs listen="),
        ("listen=127.0.0.1:5000", "listen= needs the layout"),
        ("tx=y:f32", "tx= needs to="),
        *(
            (f"rx=x:f32 listen='{address}'", f'"{address}" is not an address')
            for address in (":5000", "5000", "127.0.0.1", "127.1:5000", "localhost:5000", "127.0.0.1:0", "[::1]:5000")
        ),
        ("rx=x:f32 listen=127.0.0.1:70000", "a port from 1 to 65535"),
        ("rx=x:f32 listen=239.1.1.1:5000", "needs interface="),
        ("tx=y:f32 to=0.0.0.0:5000", "is no destination"),
        (f"{RX} from=239.1.1.1", "no packet comes from 239.1.1.1"),
        (f"{RX} from=127.0.0.2,127.0.0.2:7", "can be the same sender"),
        (f"{RX} deadline=1ms", "deadline= has no effect"),
        (f"{RX} from=127.0.0.2,127.0.0.3 deadline=1s", "shorter than maxAge, 100 ms"),
        ("listen=127.0.0.1:5000 rx=libera[1-12]", "as in [1:12]"),
        (f"{RX} source=127.0.0.1", "source= has no effect"),
        (f"{TX} from=127.0.0.1", "from= has no effect"),
        (f"{TX} ttl=2", "ttl= has no effect"),
        ("listen=127.0.0.1:5000 rx=lost:u8", "one of the device's own signals or PVs"),
    ],
)
def test_a_mistake_is_named(options, part):
    with refused(part):
        make(f"udp {options}")


def test_a_trigger_cannot_wait_for_a_frame_past_the_next(tmp_path):
    (path := tmp_path / "fb.json5").write_text(FILE.replace("fallback:", 'deadline: "2ms", fallback:'))
    assert "at most the loop's period, 1 ms" in str(rtloop.check(path))


@pytest.mark.parametrize("loop", ["rate=1kHz", "trigger=daq"])
def test_dt_from_the_rate_needs_a_trigger_and_a_rate(loop):
    with refused("dtFrom=rate needs a loop with trigger="):
        rtloop.Loop.build(loop, {"daq": f"udp {RX} dtFrom=rate"})


def test_a_trigger_must_receive():
    with refused("a trigger needs packets"):
        make(f"udp {TX}", "trigger=daq")
