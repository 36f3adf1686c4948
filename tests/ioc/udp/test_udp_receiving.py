"""Which packets are used. A mirror answers each tick, so an answer also shows that nothing before it made one."""

import math
import socket
import struct
import time

import pytest

from rtloop.client import INVALID, MAJOR, NO_ALARM
from rtloop.testing import wait_until
from support.udp import Peer, repeating, text
from support.udp_rig import MIRROR, with_rig

PATIENT = MIRROR + "maxAge=5min "


@with_rig(
    "listen={listen} to={0} byteOrder=big rx='n:u32 x:f32[2]' tx='y:f64[2]' y=amp.out maxAge=5min",
    "rate=200Hz enable=0",
    sends=">I2f",
    gets=">2d",
    more='loopAddBlock @ amp gain "in=net.x gain=2"',
)
def test_a_timer_takes_the_newest_packet_and_sends_safe_values_until_it_is_enabled(rig):
    assert rig.peer.receive() == (0, 0)
    rig.wait_for("net:stale", 1)
    assert (rig.severity("net:x"), rig.severity("net:age"), rig.get("State")) == (INVALID, INVALID, 0)
    for n in range(50):
        rig.peer.send(n, n, -0.25)
    rig.wait_for("net:n", 49)
    rig.put("Enable")
    assert set(rig.peer.until(lambda y: y != (0, 0))) <= {(0, 0), (98, -0.5)}
    assert (rig.severity("net:x"), rig.get("net:stale")) == (NO_ALARM, 0)
    rig.expect_counts(Received=50)
    rig.put("net:Reset")
    rig.expect_counts(Received=0)


@with_rig(PATIENT)
def test_lost_repeated_and_reordered_packets_are_counted_and_never_used(rig):
    assert rig.peer.ask(7, 1, 2) == (7, 1, 2)
    assert rig.peer.ask(12, 3, 4) == (12, 3, 4)
    for n in (12, 8, 9, 10, 10, 7):
        rig.peer.send(n, 99, 99)
    assert rig.peer.ask(13, 5, 6) == (13, 5, 6)
    rig.expect_counts(Received=3, Lost=4, Duplicate=3, Reordered=3)
    assert (rig.wait_for("Cycles", 3), rig.get("Missed")) == (3, 4)


@with_rig(PATIENT)
def test_a_counter_wraps_survives_a_corrupt_value_and_restarts(rig):
    for n in (2**32 - 2, 2**32 - 1, 0, 1):
        assert rig.peer.ask(n, 1, 1) == (n, 1, 1)
    rig.peer.send(2**30, 99, 99)
    assert rig.peer.ask(2, 2, 2) == (2, 2, 2)
    rig.expect_counts(Reordered=1)
    assert rig.peer.ask(900, 3, 3) == (900, 3, 3)
    rig.peer.send(0, 99, 99)
    rig.peer.send(1, 99, 99)
    assert rig.peer.ask(2, 4, 4) == (2, 4, 4)
    rig.expect_counts(Lost=897, Reordered=3, Restarts=1)


@with_rig(PATIENT)
def test_a_counter_that_comes_too_soon_does_not_shut_out_a_steady_stream(rig):
    for n in range(1, 41):
        rig.peer.ask(n, 1, 1)
        # A hiccup of the host must not give the jump time enough.
        time.sleep(0.01)
    rig.peer.send(1000, 99, 99)
    assert [rig.peer.ask(n, 2, 2) for n in (42, 43)] == [(42, 2, 2), (43, 2, 2)]
    rig.expect_counts(Lost=1, Reordered=1)


@with_rig("listen={listen} rx=x:f64")
def test_no_sender_is_made_up_for_a_rejected_packet(rig):
    rig.peer.send_bytes(b"short")
    rig.ioc.wait_for_text(f"{rig.name}:net:WhyRejected", "A packet did not fit. It has 5 bytes")


@with_rig("listen={listen} to={0} from={0} rx='_:u32=0xCAFE x:f64[2]' tx='_:u32 y:f64[2]' y=net.x maxAge=5min", peers=2)
def test_short_and_foreign_packets_neither_tick_nor_fault(rig):
    good = struct.pack("<I2d", 0xCAFE, 99, 99)
    for packet in (b"", good[:-1], good + b"x", good + bytes(60000), b"\1" + good[1:]):
        rig.peer.send_bytes(packet)
    rig.peers[1].send_bytes(good)
    with Peer(rig.listen, "", "", own=(rig.peer.address[0], 4712)) as other_port:
        other_port.send_bytes(good)
    assert rig.peer.ask(0xCAFE, 1, 2) == (0, 1, 2)
    rig.expect_counts(Received=1, Short=2, Foreign=5)
    assert (rig.wait_for("Cycles", 1), rig.get("Missed"), rig.get("State")) == (1, 0, 1)


@with_rig(PATIENT + "from={host}", peers=2)
def test_a_sender_given_without_a_port_may_use_any(rig):
    rig.peers[1].send(1, 99, 99)
    with Peer(rig.listen, "<I2d", "", own=(rig.peer.address[0], 4712)) as other_port:
        other_port.send(1, 1, 2)
    assert rig.peer.receive() == (1, 1, 2)
    rig.expect_counts(Foreign=1)
    rig.ioc.wait_for_text(f"{rig.name}:net:WhyRejected", f"came from {text(rig.peers[1].address)}.")


@with_rig("listen={listen} rx='n:u32=counter x:f64[2]' maxAge=300ms")
def test_silence_shows_with_no_cycle_and_bad_packets_do_not_hide_it(rig):
    for n in range(1, 100):
        rig.peer.send(n, 1, 2)
        # A busy host may let one grow too old.
        wait_until(lambda n=n: rig.get("net:Late") == n or rig.get("Cycles") == 1, "the packet")
        if rig.get("Cycles") == 1:
            break
    with repeating(lambda: (rig.peer.send_bytes(b"short"), rig.peer.send(n, 1, 2), rig.peer.send(n - 1, 1, 2))):
        rig.wait_for("net:age", lambda age: age > 0.5)
        assert (rig.get("net:stale"), rig.severity("net:stale"), rig.severity("net:x")) == (1, MAJOR, INVALID)
    assert (rig.get("Cycles"), rig.get("State")) == (1, 1)


@with_rig(MIRROR + "y.safe=7", "trigger=net timeout=300ms enable=0")
def test_a_trigger_faults_after_the_timeout_whatever_else_comes_and_ticks_again(rig):
    with repeating(lambda: rig.peer.send_bytes(b"short")):
        rig.wait_for("State", "Stalled")
        assert "is net still triggered" in rig.ioc.text(f"{rig.name}:Fault")
        rig.peer.drain()
        assert [rig.peer.receive()[1:] for _ in range(3)] == [(7, 7)] * 3
    numbers = iter(range(10**6))
    with repeating(lambda: rig.peer.send(next(numbers), 1, 2)):
        rig.wait_for("State", "Fault")
        assert rig.wait_for("net:x1", 2) == 2


@with_rig(PATIENT)
def test_a_backlog_gives_one_cycle_with_the_newest_packet_timed_by_the_kernel(rig):
    rig.peer.ask(0, 0, 0)
    with rig.stopped():
        for n in range(1, 101):
            rig.peer.send(n, n, 0)
        time.sleep(0.1)
    assert rig.peer.receive() == (100, 100, 0)
    assert (rig.wait_for("Cycles", 2), rig.get("Missed")) == (2, 99)
    rig.wait_for("Wake:Max", lambda microseconds: microseconds > 1e5)
    assert rig.get("net:age") > 0.1


@with_rig(MIRROR + "maxAge=200ms buffer=2048")
def test_a_full_buffer_of_old_packets_makes_no_tick(rig):
    with rig.stopped():
        for n in range(2000):
            rig.peer.send(n, 99, 99)
        time.sleep(0.25)
    rig.wait_for("net:Late", lambda late: late > 0)
    numbers = iter(range(2000, 10**6))
    with repeating(lambda: rig.peer.send(next(numbers), 1, 2), pause=0.02):
        assert rig.peer.receive()[1] != 99
    for count in ("net:Dropped", "net:Lost"):
        rig.wait_for(count, lambda gone: gone > 1900)
    assert rig.get("net:Reordered") == 0


@with_rig(MIRROR + "maxAge=200ms", "rate=200Hz")
def test_a_timer_ages_what_has_waited_by_its_arrival(rig):
    with rig.stopped():
        rig.peer.send(1, 99, 99)
        time.sleep(0.25)
    rig.expect_counts(Late=1, Received=0)
    assert {packet[1:] for packet in rig.peer.drain()} <= {(-1, -1), (0, 0)}
    assert math.isnan(rig.get("net:age"))


@with_rig("listen={listen} rx='n:u32=counter x:f64[2]' buffer=16384", "rate=0.02Hz")
def test_a_slow_timer_empties_the_socket_between_its_cycles(rig):
    for burst in range(1, 7):
        for n in range(10 * burst, 10 * burst + 10):
            rig.peer.send(n, 1, 2)
        rig.wait_for("net:Received", 10 * burst)
    rig.expect_counts()


@with_rig("listen={listen} rx='n:u32=counter x:f64[2]' maxAge=5min", "rate=200Hz")
def test_a_flood_does_not_stop_the_cycles(rig):
    def flood():
        for _ in range(500):
            rig.peer.send_bytes(b"flood")

    with repeating(flood):
        rig.wait_for("net:Short", lambda short: short > 5000)
        cycles = rig.get("Cycles")
        rig.wait_for("Cycles", lambda now: now > cycles + 20)
    with repeating(lambda: rig.peer.send(1, 3, 4)):
        rig.wait_for("net:x0", 3)
    assert rig.get("State") == 1


@with_rig(PATIENT)
def test_nobody_can_share_the_port(rig):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
            other.setsockopt(socket.SOL_SOCKET, option, 1)
        with pytest.raises(OSError, match="in use"):
            other.bind(rig.listen)


@with_rig(
    "listen={listen} to={0} rx='n:u32=counter x:f64[2]' tx='_:u32=echo y:f64' y=step.out maxAge=5min",
    gets="<Id",
    more='loopAddBlock @ step calc "a=net.x0 expr=DT"',
)
def test_dt_is_the_time_between_the_packets_that_were_used(rig):
    def sent(n):
        before = time.monotonic()
        rig.peer.send(n, 0, 0)
        return before, time.monotonic()

    first = sent(1)
    rig.peer.receive()
    with rig.stopped():
        sent(2)
        time.sleep(0.03)
        last = sent(3)
        time.sleep(0.05)
    number, dt = rig.peer.receive()
    assert number == 3 and last[0] - first[1] - 1e-5 < dt < last[1] - first[0] + 1e-5


@with_rig(
    "listen={listen} to={0} rx='n:u32=counter x:f64[2]' tx='_:u32=echo y:f64' y=step.out maxAge=5min dtFrom=rate",
    loop="trigger=net rate=1kHz",
    gets="<Id",
    more='loopAddBlock @ step calc "a=net.x0 expr=DT"',
)
def test_dt_from_the_rate_is_a_period_for_each_count(rig):
    for number, pause, periods in ((1, 0, None), (2, 0.05, 1), (3, 0, 1), (6, 0.02, 3)):
        time.sleep(pause)
        rig.peer.send(number, 0, 0)
        answer = rig.peer.receive()
        assert not periods or answer == (number, pytest.approx(periods * 1e-3))
