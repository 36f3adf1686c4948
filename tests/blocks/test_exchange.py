"""Signals between loops, stepped in turn. To the engine each is named "test", and their clocks start together."""

import numpy as np
import pytest

from blocks.driver import assert_close, refused

NAN = np.nan


@pytest.fixture
def pair(driver):
    def make(send="", receive="", **sender):
        driver.ask("forget")
        slow = driver.loop(f"rx receive from=test.tx {receive}", name="slow", options="rate=100Hz", start=False)
        fast = driver.loop("i interlock in=daq.ai high=50", f"tx send in=daq.ai {send}", name="fast", **sender)
        slow.ask("devices")
        fast.last = "daq.ai"
        return fast, slow

    return make


def received(slow):
    return slow.run([0])[0], slow.signal("rx.stale")


def test_it_gives_the_latest_value_until_that_is_too_old(pair):
    fast, slow = pair(receive="maxAge=25ms")
    assert_close(received(slow), [NAN, 1])
    fast.run(np.arange(1, 19))
    assert_close(received(slow), [18, 0])
    assert_close(slow.signal("rx.age"), 0.002)
    assert_close(slow.run([0] * 4), [18, 18, NAN, NAN])
    assert_close([slow.signal("rx.stale"), slow.signal("rx.age")], [1, 0.042])


def test_the_default_max_age_follows_the_senders_rate(pair):
    fast, slow = pair(options="rate=20Hz")
    fast.run([7])
    assert_close(slow.run([0] * 56), [7] * 55 + [NAN])


@pytest.mark.parametrize(("when", "expected"), [("enabled", [NAN, 1]), ("always", [4, 0])])
def test_a_disabled_sender(pair, when, expected):
    fast, slow = pair(f"when={when}", enabled=False)
    fast.run([4])
    assert_close(received(slow), expected)


@pytest.mark.parametrize(("fallback", "before", "after"), [("", NAN, NAN), ("=hold", NAN, 4), ("=-1", -1, -1)])
def test_the_cycle_of_a_trip_is_not_fresh(pair, fallback, before, after):
    fast, slow = pair("when=always", fallback and f"fallback{fallback}")
    assert_close(received(slow), [before, 1])
    fast.run([4])
    assert_close(received(slow), [4, 0])
    fast.run([99])
    assert_close(received(slow), [after, 1])


def test_ends_that_do_not_fit_are_refused(driver, pair):
    with refused("1 elements are sent, and test.rx has width=2"):
        pair(receive="width=2")
    driver.ask("forget")
    driver.loop("tx send in=daq.ai", inputs=3, name="first")
    with refused("3 elements are sent, and test.rx has width=1"):
        driver.loop("rx receive from=test.tx")
    with refused("from=test.typo: there is no such send node"):
        driver.loop("rx receive from=test.typo")
    with refused("as in from=fast.tx"):
        driver.loop("rx receive from=tx")
