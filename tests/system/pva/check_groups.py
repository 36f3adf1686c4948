"""The groups of the templates, through p4p. Channel Access gives the values that they must have."""

import re

import numpy as np
import pytest

from rtloop.testing import wait_until

SCRIPT = """
    loopCreate fb "rate=200Hz timeout=10min enable=1"
    loopAddIo fb daq sim "ao0=wave.out ao1=ping.out"
    loopAddBlock fb wave generator "shape=sine frequency=7"
    loopAddBlock fb ping echo "in=daq.ai1"
    loopAddBlock fb cap capture "signals=daq.ai[0:1],wave.out samples=20"
    loopLoadRecords fb $(P)
"""
MEASURES = ("Wake", "Exec", "Response", "Jitter", "Delay")
MEMBERS = ("Min", "Mean", "Std", "P50", "P99", "P999", "P9999", "Max", "Over", "Count", "Hist", "HistX")
MONITOR = "updates = []; subscription = p4p.monitor(name, lambda value, seen=updates: seen.append(value.todict()))"


@pytest.fixture(scope="module")
def ioc(rtloop_module_ioc):
    return rtloop_module_ioc(SCRIPT)


def get(pva, name):
    return pva("p4p.get(name, timeout=TIMEOUT).todict()", name=name)


def test_no_group_is_left_untested(ioc):
    groups = {name.removeprefix(ioc.prefix) for name in ioc.command("dbgl").split() if name.startswith(ioc.prefix)}
    assert {name for name in groups if not name.endswith("PVI")} == {*MEASURES, "cap:Table"}
    assert not re.search(r"\b(Error|Warning|warning)", ioc.output.partition("iocInit")[2])


@pytest.mark.parametrize("measure", MEASURES)
def test_a_measure_has_the_values_of_its_records(ioc, pva, measure):
    ioc.connect(f"{measure}:{member}" for member in MEMBERS)
    ioc.wait_for(f"{measure}:Count", lambda count: count > 0)
    readings = {member: ioc.monitor(f"{measure}:{member}") for member in MEMBERS}
    pva(MONITOR, name=ioc.prefix + measure)

    def agrees(group):
        """Either protocol may skip an update on a busy host."""
        assert group.keys() - {"record"} == set(MEMBERS) and group["Max"]["display"]["units"] == "us"
        for member, seen in readings.items():
            stamp, value = group[member]["timeStamp"], group[member]["value"]
            time = stamp["secondsPastEpoch"] * 10**9 + stamp["nanoseconds"]
            if not any(each.timestamp == time and np.array_equal(each.value, value) for each in list(seen)):
                return False
        return True

    def counts_that_agree():
        return {update["Count"]["value"] for update in pva("updates") if agrees(update)}

    wait_until(lambda: len(counts_that_agree()) >= 3, "three updates that CA has shown too")
    pva("subscription.close()")
    wait_until(lambda: agrees(get(pva, ioc.prefix + measure)), "a get that CA has shown too")


def test_a_capture_is_a_table_that_is_posted_whole(ioc, pva):
    name = f"{ioc.prefix}cap:Table"
    pva(MONITOR, name=name)
    wait_until(lambda: pva("len(updates)"), "the first update")
    for _ in range(2):
        capture = ioc.capture()
        records = {"tick": "Tick", "time": "Time", "daq_ai0": "Data0", "daq_ai1": "Data1", "wave_out": "Data2"}
        columns = {column: list(ioc.get(f"cap:{record}")) for column, record in records.items()}
        assert columns["wave_out"] == list(capture["wave.out"]) and np.ptp(columns["wave_out"]) > 0
        wait_until(lambda columns=columns: pva("updates[-1]['value']") == columns, "the capture's update")
        table = get(pva, name)
        assert list(table["value"].items()) == list(columns.items())
        assert table["labels"] == ["tick", "time", "daq.ai0", "daq.ai1", "wave.out"]
    assert pva("p4p.get(name).getID()") == "epics:nt/NTTable:1.0"
    for update in pva("subscription.close(); updates"):
        assert len({len(column) for column in update["value"].values()}) == 1


def test_a_pvi_group_can_be_monitored_and_not_written(ioc, pva):
    name = f"{ioc.prefix}wave:PVI"
    wanted = {"r": f"{ioc.prefix}wave:offset_RBV", "w": f"{ioc.prefix}wave:offset"}
    pva("p4p.put(name, {'value.offset.w': 'other'}, timeout=TIMEOUT)", name=name)
    pva(MONITOR)
    wait_until(lambda: pva("len(updates)"), "the first update")
    assert pva("subscription.close(); updates[0]")["value"]["offset"] == get(pva, name)["value"]["offset"] == wanted


@pytest.mark.parametrize(
    ("name", "value"), [("wave:offset_RBV", 7), ("State", 4), ("wave:table_RBV", [7, 7]), ("Fault", "none")]
)
def test_a_waiting_put_to_a_readback_changes_nothing_and_blocks_nothing(ioc, pva, name, value):
    before = ioc.get(name)
    pva("p4p.put(name, {'value': value}, wait=True, timeout=TIMEOUT)", name=ioc.prefix + name, value=value)
    ioc.wait_for_text("LastError", f"{name}: it is read-only")
    np.testing.assert_array_equal(ioc.get(name), before)
    ioc.put("wave:amplitude", 2)
