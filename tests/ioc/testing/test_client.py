"""rtloop.Client, as a user has it: on an IOC that is already running."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rtloop
from rtloop.client import INVALID, NO_ALARM
from rtloop.errors import NoAnswerError, RefusedError, UserError
from rtloop.testing import TIMEOUT, wait_until

SCRIPT = """
loopCreate fb "rate=1kHz realtime=off enable=1 timeout=10min"
loopAddIo fb daq sim "ao0=amp.out"
loopAddBlock fb amp gain "in=1 gain=2"
loopAddBlock fb law calc "a=1 expr=A"
loopAddBlock fb ctl pid "in=0"
loopAddBlock fb mix matrix "in=daq.ai[0:2] rows=2"
loopAddBlock fb cap capture "signals=amp.out samples=50 pre=20 mode=rising level=10"
loopLoadRecords fb $(P)
dbLoadRecords $(RECORDS) P=$(P)
"""
RECORDS = """
record(longout, "$(P)Whole") {}
record(stringout, "$(P)Short") {}
record(waveform, "$(P)Three") { field(FTVL, DOUBLE) field(NELM, 3) }
record(waveform, "$(P)hand:made:Names") { field(FTVL, CHAR) field(NELM, 100) }
record(ao, "$(P)Locked") { field(DISP, 1) }
"""


@pytest.fixture(scope="module")
def ioc(rtloop_module_ioc, tmp_path_factory):
    (records := tmp_path_factory.mktemp("records") / "plain.db").write_text(RECORDS)
    return rtloop_module_ioc(SCRIPT, RECORDS=records)


@pytest.fixture
def client(ioc):
    with rtloop.Client(ioc.prefix, TIMEOUT) as client:
        yield client


def test_the_names_of_a_vectors_elements(client):
    client.put("hand:made:Names", "SR:BPM1:X,,SR:BPM3:X")
    assert client.names("hand:made") == client.names("hand.made") == ["SR:BPM1:X", "", "SR:BPM3:X"]
    assert client.names("daq:ai") == client.names("daq:" + "a" * 60) == []


def test_values_have_their_own_types(client):
    client.put("Whole", -7)
    client.put("Short", "µs ")
    client.put("amp:gain", 0.1)
    values = [client.get(name) for name in ("Whole", "Short", "amp:gain_RBV", "State")]
    assert [(value, type(value)) for value in values] == [(-7, int), ("µs ", str), (0.1, float), (1, int)]
    assert client.label("State") == "Running"


@pytest.mark.parametrize("values", [[1, 2, 3], [4.5], []])
def test_an_array_stays_one_at_any_length(client, values):
    client.put("Three", values)
    assert client.get("Three").tolist() == values


def test_an_array_need_not_lie_together(client):
    client.put("Three", np.arange(6.0)[::2])
    assert client.wait_for("Three", [0, 2, 4]).tolist() == [0, 2, 4]


@pytest.mark.parametrize("method", ["put", "start_put", "put_and_go"])
def test_a_matrix_is_never_flattened_unasked(client, method):
    matrix = np.array([[1, 2, 3], [4, 5, 6]])
    client.put("mix:matrix", matrix.ravel())
    for wrong in (matrix.T, matrix.T.tolist()):
        with pytest.raises(RefusedError, match=r"shape \(3, 2\).*ravel\(\)"):
            getattr(client, method)("mix:matrix", wrong)
    assert client.get("mix:matrix_RBV").tolist() == [1, 2, 3, 4, 5, 6]
    client.put("Three", [[1], [2], [3]])
    assert client.get("Three").tolist() == [1, 2, 3]


def test_a_long_text_is_whole(client):
    updates, text = client.monitor("law:expr_RBV"), "+".join(["A"] * 40)
    client.put("law:expr", text)
    assert client.get("law:expr_RBV") == client.wait_for("law:expr_RBV", text) == text
    wait_until(lambda: updates[-1].value == text, lambda: str(updates))


def test_a_choice_goes_by_its_name(client):
    client.put("cap:mode", "falling")
    assert client.label("cap:mode_RBV") == "falling"
    client.put("cap:mode", "rising")


@pytest.mark.parametrize("split", [0, 2, None])
def test_a_refusal_has_the_reason_of_the_ioc_wherever_the_prefix_ends(ioc, split):
    whole = f"{ioc.prefix}ctl:fade"
    split = len(whole) - len("fade") if split is None else split
    with rtloop.Client(whole[:split], TIMEOUT) as client, pytest.raises(RefusedError) as refusal:
        client.put(whole[split:], -1 - split)
    assert (refusal.value.pv, f"ctl:fade: {refusal.value.reason}") == (whole, ioc.text("LastError"))
    assert str(-1 - split) in str(refusal.value)


def test_an_unchecked_refusal_shows_as_an_alarm_and_does_not_taint_a_field(client):
    client.put("ctl:fade", -1, check=False)
    assert client.severity("ctl:fade") == INVALID
    client.put("ctl:fade.DESC", "fine")
    client.put("ctl:fade", 1)
    assert client.severity("ctl:fade") == NO_ALARM


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("Whole", 2.5, "whole numbers"),
        ("Whole", 2**31, "whole numbers"),
        ("Whole", float("nan"), "whole numbers"),
        ("Whole", None, "numbers or text"),
        ("Whole", "many", "cannot take that value"),
        ("Whole", [1, 2], "room for 1 "),
        ("Whole", [], "given 0"),
        ("Three", [1, 2, 3, 4], "room for 3 "),
        ("Short", "x" * 40, "room for 40 "),
        ("cap:mode", "sideways", "cannot take that value"),
        ("Locked", 1, "you write it|read-only"),
        ("amp:gain_RBV", 99, "read-only"),
    ],
)
def test_no_write_is_lost_cut_or_rounded_in_silence(client, name, value, reason):
    before = client.get(name)
    with pytest.raises(RefusedError, match=reason):
        client.put(name, value)
    assert np.array_equal(client.get(name), before)


def test_a_wait_returns_the_value_or_says_what_it_saw(client):
    client.put("amp:gain", 3)
    assert client.wait_for("amp:out", pytest.approx(3.01, abs=0.1)) == client.wait_for("amp:out", lambda v: v > 2) == 3
    with pytest.raises(TimeoutError, match=f"{client.prefix}State to be 'Fault'; it is 'Running'"):
        client.wait_for("State", "Fault", timeout=0.01)


@pytest.mark.parametrize("name", ["ctl.kp", "ctl:Kp"])
def test_a_wrong_name_is_not_blamed_on_the_network(client, name):
    client.get("State")
    client.timeout = 0.01
    with pytest.raises(NoAnswerError, match=r"has no such PV\. PV names have colons"):
        client.get(name)


def test_a_name_that_is_wrong_is_named():
    with rtloop.Client("ABSENT:", timeout=0.01) as client:
        with pytest.raises(NoAnswerError, match="no PV ABSENT:State"):
            client.get("State")
        with pytest.raises(UserError, match="cannot name a record"):
            client.get("two words")


def test_clients_and_threads_do_not_share_what_they_close(ioc, client):
    updates = client.monitor("Whole")
    with rtloop.Client(ioc.prefix, TIMEOUT) as other, ThreadPoolExecutor(4) as pool:
        other.put("Whole", 11)
        assert list(pool.map(other.get, ["Whole"] * 20)) == [11] * 20
    client.put("Whole", 12)
    wait_until(lambda: updates[-1].value == 12, "the monitor to go on")


def test_a_histogram_has_all_that_was_counted_before(client):
    counted, longest = client.wait_for("Exec:Count", lambda count: count > 0), client.get("Exec:Max")
    counts, edges = client.histogram("Exec")
    assert len(edges) == len(counts) + 1 and np.all(np.diff(edges) > 0)
    assert counted <= counts.sum() and longest <= edges[counts.nonzero()[0][-1] + 1]
    client.wait_for("Exec:Count", lambda count: count >= counts.sum())


def test_captures_are_arrays(client):
    client.put("amp:gain", 2)
    client.wait_for("Cycles", lambda cycles: cycles > 50)
    step = client.capture(arm=True, then=lambda: client.put("amp:gain", 20))
    assert step["amp.out"][19:].tolist() == [2] + [20] * 30 and step["time"][20] == 0
    now = client.capture()
    assert now["amp.out"].tolist() == [20] * 50
    assert client.last_capture().description.number == now.description.number == step.description.number + 1
    with pytest.raises(KeyError, match=r'Did you mean "amp\.out"'):
        now["amp.ot"]


def test_a_capture_that_does_not_come_leaves_the_block_disarmed(client):
    with pytest.raises(TimeoutError, match="no capture came"):
        client.capture(arm=True, timeout=0.01)
    client.wait_for("cap:State", "Idle")
