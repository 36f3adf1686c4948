"""The elements of a gain that is a vector, and of a `use`, as their PVs have them."""

import pytest

from rtloop import Loop, UserError


@pytest.fixture
def loop():
    blocks = {"bpm": "mask in=daq.ai fade=0", "amp": "gain in=bpm.out gain=[1]", "ctl": "pid in=amp.out kp=[1 2 3 4]"}
    return Loop.build("rate=1kHz enable=1", {"daq": "sim inputs=4"}, blocks)


def test_an_element_is_read_and_written_by_its_number(loop):
    loop.set({"bpm.use3": 0, "ctl.kp1": 20, "CTL.KP2": "30", "amp.gain0": 5})
    loop.step({"daq.ai": [1, 1, 1, 1]})
    assert (list(loop["amp.out"]), list(loop["ctl.kp"])) == ([5, 1, 1, 0], [1, 20, 30, 4])
    assert (loop["bpm.use3"], loop["ctl.kp3"], loop["ctl.kp1_RBV"], loop.parameter("ctl.kp2")) == (0, 4, 20, 30)
    assert "ctl.kp3" in loop and "ctl.kp4" not in loop and "ctl.ki0" not in loop


@pytest.mark.parametrize("one", [50, [50], "50", "[50]"])
def test_one_number_goes_to_every_element(loop, one):
    loop["ctl.kp"] = one
    assert list(loop["ctl.kp"]) == [50] * 4


def test_elements_that_are_written_in_turn_all_stay(loop):
    loop.simulate("3ms", changes={"1ms": {"ctl.kp0": 10}, "2ms": {"ctl.kp1": 20}})
    loop.hold()
    loop["ctl.kp2"] = 30
    loop["ctl.kp3"] = 40
    loop.hold(False)
    assert list(loop["ctl.kp"]) == [10, 20, 30, 40]
    loop.set({"ctl.kp": 7, "ctl.kp1": 8})
    assert list(loop["ctl.kp"]) == [7, 8, 7, 7]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("ctl.kp4", 1, "has the elements 0 to 3"),
        ("ctl.ki0", 1, "no parameter"),
        ("ctl.kp1", [1, 2], "one number"),
        ("ctl.kp", [1, 2], "4"),
        ("bpm.use1", 0.5, "0 or 1"),
    ],
)
def test_a_refusal_changes_nothing(loop, name, value, message):
    with pytest.raises(UserError, match=message):
        loop.set({"ctl.kp0": 9, name: value} if name != "ctl.kp" else {name: value})
    assert list(loop["ctl.kp"]) == [1, 2, 3, 4]
