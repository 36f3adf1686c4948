"""Min, Max and Rms cover the cycles that a signal's own PV leaves out."""

import pytest

import rtloop
from rtloop.client import INVALID, MAJOR, MINOR, NO_ALARM
from rtloop.testing import wait_until
from support.loop_files import loop_of, written

OPTIONS = "rate=1kHz realtime=off timeout=60s enable=1 prefix=$(P)"
COUNTER = "calc a=1 expr=VAL+A"


@pytest.fixture
def start(rtloop_ioc, tmp_path):
    return lambda options=OPTIONS, devices=None, **blocks: rtloop_ioc(
        written(loop_of(options, devices, **blocks), tmp_path / "fb.json5")
    )


@pytest.mark.parametrize("width", [1, 300])
def test_each_cycle_is_in_one_update_whatever_is_written(start, width):
    ioc = start(n=COUNTER, wide=f"gain in=[{' 1' * width}] gain=n.out", k="const")
    name = "wide:out"
    ioc.wait_for(f"{name}:Min", lambda value: (value if width == 1 else value[-1]) > 1)
    seen = [ioc.monitor(f"{name}:{part}") for part in ("Min", "Max", "Rms")]
    while min(map(len, seen)) < 8:
        ioc.put("k:value", 1)
        ioc.put("Reset", 1)
    lows, highs, rms = (
        {each.timestamp: each.value if width == 1 else each.value[-1] for each in list(part)} for part in seen
    )
    times = sorted(lows.keys() & highs.keys() & rms.keys())
    assert len(times) >= 5
    assert [lows[time] for time in times[1:]] == [highs[time] + 1 for time in times[:-1]]
    for time in times:
        counts = range(int(lows[time]), int(highs[time]) + 1)
        assert rms[time] == pytest.approx((sum(count**2 for count in counts) / len(counts)) ** 0.5, rel=1e-12)


def test_one_cycle_shows_and_raises_its_alarm(start):
    ioc = start(k="const", e="edge in=k.out", v="gain in=e.out gain=5 out.HIHI=4", bad="calc a=e.out expr=SQRT(0.5-A)")
    ioc.wait_for("v:out:Max", 0)
    assert (ioc.get("v:out:Rms"), ioc.get("bad:out:Rms")) == (0, 0.5**0.5)
    highs, lows = ioc.monitor("v:out:Max"), ioc.monitor("bad:out:Min")
    ioc.put("k:value", 1)
    wait_until(lambda: len(highs) == len(lows) == 3, "the spike to come and go")
    assert [(each.value, each.severity) for each in highs] == [(0, NO_ALARM), (5, MAJOR), (0, NO_ALARM)]
    assert [each.severity for each in lows] == [NO_ALARM, INVALID, NO_ALARM]


def test_they_have_the_alarm_of_the_signal(start):
    ioc = start(devices={"daq": "sim ao0=k.out ao0.max=1"}, k="const value=2")
    for name in ("", ":Min", ":Max", ":Rms"):
        ioc.wait_for_severity(f"daq:ao0{name}", MINOR)
    ioc.put("k:value", 0)
    ioc.wait_for_severity("daq:ao0:Max", NO_ALARM)


def test_a_slow_loop_keeps_those_of_its_last_cycle(start):
    ioc = start(OPTIONS.replace("1kHz", "2Hz"), n=COUNTER)
    ioc.wait_for("n:out:Max", lambda value: value >= 1)
    seen = ioc.monitor("n:out:Max")
    wait_until(lambda: len(seen) >= 3, "two more cycles")
    assert {each.severity for each in seen} == {NO_ALARM} and seen[0].value < seen[1].value < seen[2].value


def test_only_narrow_vectors_have_them_for_each_element(start):
    ioc = start(devices={"daq": "sim inputs=128 outputs=129"}, a="gain in=daq.ai[0:15]", b="gain in=daq.ai[0:16]")
    there = {"daq:ai127:Max", "a:out15:Max", "daq:ao:Max", "b:out:Max"}
    assert ioc.present([*there, "daq:ao0:Max", "b:out0:Max"]) == there


def test_a_name_that_is_too_long_is_left_out_with_a_warning(rtloop_ioc, tmp_path):
    name = "n" * (60 - len("P::value_RBV"))
    file = written(loop_of(OPTIONS, **{name: "pack in=k.out,k.out", "k": "const value=2"}), tmp_path / "fb.json5")
    prefix = "P:" + "x" * (len("value_RBV") - len("out:Max"))
    ioc = rtloop_ioc(file, P=prefix)
    warning = f"{prefix}{name}:out0:M"
    ioc.wait_for_output("and 5 more PVs are left out, since a record's name can have 60 characters")
    assert warning in ioc.output
    ioc.wait_for(f"{name}:out:Max", lambda values: list(values) == [2, 2])
    (found,) = (each for each in rtloop.check(file, P=prefix) if each.name == "leftOut")
    assert found.node == name and warning in found.text


def test_a_record_of_the_site_keeps_its_name(rtloop_ioc, tmp_path):
    (tmp_path / "own.db").write_text('record(ao, "$(P)k:out:Max") { field(VAL, "7") }')
    file = written(loop_of(OPTIONS, k="const value=2 out.HIGH=1"), tmp_path / "fb.json5")
    ioc = rtloop_ioc(f'loopLoad("{file}")\ndbLoadRecords("{tmp_path}/own.db", "P=$(P)")')
    ioc.wait_for_output("are left out, since other records have such names")
    ioc.wait_for("k:out", 2)
    assert (ioc.get("k:out:Max"), ioc.get("k:out:Max.HIGH")) == (7, 0)


def test_they_get_only_the_room_that_other_records_leave(tmp_path):
    blocks = {f"g{index}": "gain in=daq.ai" for index in range(2500)}
    file = written(loop_of("rate=1kHz prefix=P:", {"daq": "sim inputs=16"}, **blocks), tmp_path / "fb.json5")
    found = rtloop.check(file)
    assert not [each for each in found if each.severity == "error"]
    (warning,) = (each.text for each in found if each.name == "leftOut")
    assert "a loop can have 100000 records" in warning and ":out:M" not in warning
