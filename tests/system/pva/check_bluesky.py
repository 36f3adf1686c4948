"""Loops as devices of ophyd-async, both its own EpicsDevice and LoopDevice, under a real RunEngine."""

import re
import time

import pytest

from ioc.mistakes.support import declarations, required
from rtloop.testing import wait_until
from support import build
from support.board import LOAD_TEST_NODES
from support.loop_files import loop_of, written
from system.manual import pages

KINDS = ["EpicsDevice", "LoopDevice"]
LONG = "SR01C-DI-FOFB-01:HORIZONTAL:ORB:"
# The first loop is slow, so a set that did not wait for its cycle would be seen.
SCRIPT = f"""
    {LOAD_TEST_NODES}
    loopCreate fb "rate=20Hz timeout=10min enable=1"
    loopAddIo fb daq sim "ao0=law.out"
    loopAddBlock fb law calc "expr=A*A+1 a=0"
    loopAddBlock fb ctl pid "in=0 kp=0.5"
    loopAddBlock fb wave generator "table=[1,2]"
    loopAddBlock fb one fir "in=1 taps=[2] maxTaps=1"
    loopAddBlock fb set latch "set=0"
    loopAddBlock fb ilk interlock "in=0 high=1"
    loopAddBlock fb bad trouble "hangsWhile=$(HANG)"
    loopLoadRecords fb $(P)

    loopCreate far "rate=200Hz timeout=10min enable=1"
    loopAddIo far daq sim
    loopAddBlock far steering calc "expr=-A a=0"
    loopAddBlock far cap capture "signals=steering.out samples=5"
    loopLoadRecords far {LONG}

    loopCreate wide "rate=10Hz timeout=10min"
    loopAddIo wide daq sim "inputs=640 outputs=640 ao[0:638]=ctl.out ao639=0.5 publish=all"
    loopAddBlock wide ctl pid "in=daq.ai[0:638] kp={str([1] * 639).replace(" ", "")} publish=all"
    loopLoadRecords wide WIDE:

    loopCreate narrow "rate=10Hz timeout=10min"
    loopAddIo narrow daq sim "inputs=16 outputs=16 ao[0:14]=ctl.out ao15=0.5 publish=all"
    loopAddBlock narrow ctl pid "in=daq.ai[0:14] kp={str([1] * 15).replace(" ", "")} publish=all"
    loopLoadRecords narrow NARROW:
"""


@pytest.fixture(scope="module")
def hang(tmp_path_factory):
    return tmp_path_factory.mktemp("trouble") / "hang"


@pytest.fixture(scope="module")
def ioc(rtloop_module_ioc, hang):
    return rtloop_module_ioc(SCRIPT, HANG=str(hang))


@pytest.fixture(scope="module")
def devices(ioc, pva):
    pva("devices = {kind: connected(kind, prefix) for kind in kinds}", prefix=ioc.prefix, kinds=KINDS)


@pytest.fixture
def own(devices, pva):
    pva("fb = devices['LoopDevice']")


@pytest.fixture(params=KINDS)
def either(request, devices, pva):
    pva("fb = devices[kind]", kind=request.param)


def test_a_scan_reads_each_point_after_the_loop_has_taken_it(either, pva):
    events = pva("events_of(bp.scan([fb.law.out, fb.daq.ao0], fb.law.a, -2, 2, 5))")
    assert events == [{"fb-law-a": a, "fb-law-out": a * a + 1, "fb-daq-ao0": a * a + 1} for a in (-2, -1, 0, 1, 2)]


@pytest.mark.parametrize("detector", ["fb", "fb.law"])
def test_a_loop_or_a_node_is_a_detector(own, pva, detector):
    events = pva(f"events_of(bp.list_scan([{detector}], fb.law.a, [3, 1]))")
    seen = [(event["fb-law-a"], event["fb-law-out"], event["fb-law-expr"]) for event in events]
    assert seen == [(3, 10, "A*A+1"), (1, 2, "A*A+1")]
    assert events[0].get("fb-State") == ("Running" if detector == "fb" else None)


def test_settings_pair_with_readbacks_and_awkward_names_are_changed(either, ioc, pva):
    found = pva("sources(fb)")
    for path, kind, *names in (
        ("ctl.kp", "SignalRW", "ctl:kp_RBV", "ctl:kp"),
        ("ctl.in_", "SignalRW", "ctl:in_RBV", "ctl:in"),
        ("set_.set_", "SignalRW", "set:set_RBV", "set:set"),
        ("ctl.manual_Driven", "SignalR", "ctl:manual:Driven", "ctl:manual:Driven"),
        ("Response.P99", "SignalR", "Response:P99", "Response:P99"),
        ("Enable", "SignalRW", "Enable", "Enable"),
        ("Fault", "SignalR", "Fault.VAL$", "Fault.VAL$"),
        ("wave.stop_", "TriggerableCommand", None, "wave:stop"),
    ):
        assert found[path] == [kind, *(name and ioc.prefix + name for name in names)]


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("ctl.mode", "manual", 1),
        ("wave.seed", 7, 7),
        ("wave.repeat", "On", 1),
        ("wave.table", [3.0, 4.0, 5.0], [3, 4, 5]),
        ("one.taps", 6.0, 6),
    ],
)
def test_each_type_of_setting(either, ioc, pva, name, value, shown):
    record = name.replace(".", ":")
    before = ioc.get(record)
    pva(f"RE(bps.mv(fb.{name}, value))", value=value)
    assert ioc.get(f"{record}_RBV") == pytest.approx(shown) and pva(f"wait(fb.{name}.get_value)") == value
    ioc.put(record, before)


def test_a_long_text_is_not_cut(own, ioc, pva):
    text = "0+" * 30 + "A*A+1"
    pva("RE(bps.mv(fb.law.expr, text))", text=text)
    assert ioc.text("law:expr_RBV") == pva("wait(fb.law.expr.get_value)") == text
    ioc.put("law:expr", "A*A+1")


def test_a_fault_is_read_and_cleared(either, ioc, pva):
    pva("RE(bps.mv(fb.ilk.in_, 2))")
    ioc.wait_for("State", "Fault")
    fault = pva("wait(fb.Fault.get_value)")
    assert (fault if isinstance(fault, str) else bytes(fault).rstrip(b"\0").decode()) == ioc.text("Fault") != ""
    with pytest.raises(RuntimeError, match="FailedStatus"):
        pva("RE(bps.mv(fb.Enable, 'Enable'))")
    pva("RE(bps.mv(fb.ilk.in_, 0)); RE(bps.trigger(fb.ClearFault, wait=True))")
    assert pva("wait(fb.State.get_value)") == "Disabled"
    pva("RE(bps.mv(fb.Enable, 'Enable'))")
    ioc.wait_for("State", "Running")


def test_a_refused_write_ends_the_scan(either, ioc, pva):
    plan = "RE(bp.list_scan([fb.ctl.out], fb.ctl.fade, [2, -1, 3]), {'event': lambda _, each: seen.append(each)})"
    with pytest.raises(RuntimeError, match="FailedStatus") as failure:
        pva(f"seen = []; {plan}")
    assert "ctl:fade" in ioc.text("LastError")
    assert (ioc.text("LastError") if pva("kind") == "LoopDevice" else "Error in dbNotify") in str(failure.value)
    assert pva("len(seen)") == 1 and ioc.get("ctl:fade_RBV") == 2
    pva("RE(bps.mv(fb.ctl.fade, 0.1))")


@pytest.mark.parametrize("value", [1.5, 2**32 + 1])
def test_a_whole_number_is_not_rounded(own, pva, value):
    with pytest.raises(RuntimeError, match="takes a whole number"):
        pva("RE(bps.mv(fb.wave.seed, value))", value=value)


def test_a_write_that_a_hung_loop_has_not_taken_fails(either, ioc, pva, hang):
    ticks = [None]

    def stands_still(tick):
        time.sleep(0.25)
        return ticks.append(tick) or ticks[-2] == tick

    hang.touch()
    try:
        ioc.wait_for("Tick", stands_still)
        with pytest.raises(
            RuntimeError, match="has not taken it" if pva("kind") == "LoopDevice" else "Error in dbNotify"
        ):
            pva("RE(bps.mv(fb.ctl.kp, 4))")
    finally:
        hang.unlink()
    ioc.wait_for("ctl:kp_RBV", 4)
    ioc.put("ctl:kp", 0.5)


def test_only_its_own_hold_may_keep_a_write_waiting(own, ioc, pva):
    pva("RE(bps.mv(fb.Hold, 'Hold')); RE(bps.mv(fb.ctl.kp, 2, fb.ctl.ki, 3))")
    assert ioc.get("Pending") == 2
    pva("RE(bps.mv(fb.Hold, 'Live'))")
    assert (ioc.get("ctl:kp_RBV"), ioc.get("ctl:ki_RBV")) == (2, 3)
    ioc.put("Hold", 1)
    with pytest.raises(RuntimeError, match="another client has set Hold"):
        pva("RE(bps.mv(fb.ctl.kp, 5))")
    ioc.put("Hold", 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_loop_with_names_that_qsrv_would_cut(ioc, pva, kind):
    events = pva(
        "far = connected(kind, prefix); events_of(bp.scan([far.steering.out], far.steering.a, 1, 2, 2))",
        kind=kind,
        prefix=LONG,
    )
    assert events == [{"fb-steering-a": a, "fb-steering-out": -a} for a in (1, 2)]
    pva("before = wait(far.cap.Number.get_value); RE(bps.trigger(far.cap.Trigger, wait=True))")
    wait_until(lambda: pva("wait(far.cap.Number.get_value) > before"), "the capture")
    assert pva("events_of(bp.count([far.cap.Table]))[0]['fb-cap-Table'].steering_out[-1]") == -2
    assert pva("list(p4p.get(prefix + 'steering:PVI').value.out)") == ["r"]


def test_a_wide_vector_comes_without_its_elements(ioc, pva):
    wide, narrow = (pva("sources(connected('EpicsDevice', prefix))", prefix=each) for each in ("WIDE:", "NARROW:"))
    assert {"daq.ai15", "daq.ao14", "ctl.kp14"} < narrow.keys()
    without_elements = {path for path in narrow if not re.match(r"(daq|ctl)\.[a-zA-Z]+\d", path)}
    assert {path for path in wide if not path.startswith("daq.ao639")} == without_elements
    assert {"daq.ao639", "daq.ao639_OUT"} < wide.keys()
    assert pva("len(wait(connected('EpicsDevice', 'WIDE:').daq.ai.get_value))") == 640


def test_every_type_of_block_offers_all_its_records(ioc, rtloop_ioc, pva):
    types = declarations(ioc, "blocks")
    lines = ['loopCreate fb "rate=100Hz timeout=10min"', "loopAddIo fb daq sim"]
    # A chain needs a database, and the test nodes are not loaded.
    for kind in types.keys() & re.findall(r"^## (\w+)", pages.named("blocks.md").read_text(), re.M):
        options = " ".join(f"{name}={value}" for name, value in required(kind, types[kind]).items())
        lines += [f'loopAddBlock fb b_{kind} {kind} "{options}"'] if kind != "records" else []
    every = rtloop_ioc("\n".join([*lines, "loopLoadRecords fb A:"]), prefix="A:")
    records = set(re.findall(r"A:\S+", every.command("dbl")))
    internal = r"_SAV$|:HistFullX?$|^A:b_capture:(Tick|Time|Data\d+|Labels|Image|Stream|KeepStreaming|Saved)$|~"
    for kind in KINDS:
        found = pva("every = connected(kind, 'A:'); sources(every)", kind=kind)
        served = {pv.partition(".")[0] for _, *pvs in found.values() for pv in pvs if pv}
        served = set(
            pva(
                "[p4p.get(pv + '.NAME$').value.tobytes().rstrip(b'\\0').decode() if '~' in pv else pv "
                "for pv in served]",
                served=list(served),
            )
        )
        assert served == {name for name in records if not re.search(internal, name)} | {"A:b_capture:Table"}
    assert len(lines) > 35 and len(pva("events_of(bp.count([every]))")[0]) > 300


def test_a_sequence_from_a_loop_file(rtloop_ioc, pva, tmp_path):
    states = "states=Waiting,Pulse waveforms=ref Pulse.after=2s Pulse.next=Waiting Pulse.ref=1"
    states += " Waiting.when0.command=fire Waiting.when0.go=Pulse"
    loop = loop_of("rate=100Hz timeout=10min", {"daq": "sim"}, seq=f"sequence {states}")
    ioc = rtloop_ioc(f"loopLoad {written(loop, tmp_path / 'fb.json5')}\nloopLoadRecords fb S:", prefix="S:")
    pva("s = connected('LoopDevice', 'S:'); RE(bps.mv(s.seq.Pulse.after, 600, s.Enable, 'Enable'))")
    assert ioc.get("seq:Pulse:after_RBV") == 600
    assert pva("wait(s.seq.Schedule.get_value)") == bytes(ioc.get("seq:Schedule_RBV")).rstrip(b"\0").decode() != ""
    ioc.wait_for("State", "Running")
    pva("RE(bps.trigger(s.seq.fire, wait=True))")
    assert pva("wait(s.seq.state.get_value)") == "Pulse"


def test_names_that_are_taken_stop_nothing(rtloop_ioc, pva, tmp_path):
    (tmp_path / "own.db").write_text("""
        record(ai, "B:PVI") {}
        record(ai, "C:daq:PVI") {}
        record("*", "C:LastError") { info(Q:group, {"C:Own": {"text": {+channel: "VAL"}}}) }
    """)
    loop = 'loopCreate {0} "rate=10Hz timeout=10min"\nloopAddIo {0} daq sim\n{2}\nloopLoadRecords {0} {1}\n'
    nodes = 'loopAddBlock c PVI calc "expr=5"\nloopAddBlock c x calc "expr=6"'
    script = loop.format("b", "B:", "") + loop.format("c", "C:", nodes) + loop.format("d", "C:x:", "")
    ioc = rtloop_ioc(script + f"dbLoadRecords {tmp_path}/own.db", prefix="")
    assert re.findall(r"PVA group (\S+): a record has that name", ioc.output) == ["B:PVI"]
    ioc.wait_for("B:State", "Disabled")
    ioc.wait_for("C:x:out", 6)
    found = pva(
        "c = connected('EpicsDevice', 'C:'); [wait(each.get_value) for each in (c.PVI.out, c.x.out, c.daq.ai0)]"
    )
    assert found == [5, 6, 0]
    assert pva("sources(connected('EpicsDevice', 'C:x:'))")["State"][1] == "C:x:State"
    assert "text" in pva("list(p4p.get('C:Own', timeout=TIMEOUT))")


def test_a_loop_of_too_many_nodes_runs_and_is_no_device(rtloop_ioc):
    blocks = "".join(f"loopAddBlock fb k{index} const value=1\n" for index in range(501))
    ioc = rtloop_ioc(f'loopCreate fb "rate=10Hz timeout=10min"\n{blocks}loopLoadRecords fb $(P)')
    ioc.wait_for("k500:out", 1)
    assert "has more than 500 nodes and PVs to list" in ioc.output and "PVI" not in ioc.command("dbgl")


def test_access_security_fails_the_plan(rtloop_ioc, pva):
    ioc = rtloop_ioc(build.example("iocSecure"), prefix="SAFE:", environment={"OPERATOR": "no-such-user"})
    for kind in KINDS:
        assert pva("safe = connected(kind, 'SAFE:'); wait(safe.ctl.kp.get_value)", kind=kind) == 0.5
        for plan in ("bps.mv(safe.ctl.kp, 9)", "bps.trigger(safe.ClearFault, wait=True)"):
            with pytest.raises(RuntimeError, match="not permitted"):
                pva(f"RE({plan})")
        pva("RE(bps.trigger(safe.cap.Trigger, wait=True))")
    assert ioc.get("ctl:kp_RBV") == 0.5


def test_the_manual(rtloop_ioc, pva):
    ioc = rtloop_ioc(build.example("iocLoop"), prefix="DEMO:")
    blocks = [block.text for block in pages.blocks(pages.named("use-bluesky-and-pva.md")) if block.language == "python"]
    assert len(blocks) == 4
    pva("exec(page, {})", page="".join(blocks))
    assert (ioc.get("ctl:setpoint_RBV"), ioc.get("ctl:ki_RBV")) == (2, 100)
