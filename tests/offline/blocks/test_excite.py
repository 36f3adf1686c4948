"""`rtloop bode`'s sweep on loops that are stepped offline: no margin from a loop that was not linear."""

import numpy as np
import pytest
from scipy import signal

from offline.blocks.rig import RATE, rig
from rtloop.bode import sweep
from rtloop.bode.output import as_text
from rtloop.bode.response import Response

RESONANCE, Q, KI, TONE = 80, 3, 35, 0.2
PLANT = f"plant=resonant frequency={RESONANCE} q={Q} inputs=2"
PID = f"ctl pid in=sim.ai0 setpoint=1 ki={KI}"
EXCITE = "exc excite in=ctl.out limit=1"


class OfflinePvs:
    """Stands in for the block's PVs and the loop's. Time passes while the sweep renews its lease."""

    block, timeout = "exc", 60

    def __init__(self, loop):
        self.offline, self.loop = loop, self
        self.meanwhile = lambda: None
        self.random = np.random.default_rng(1)

    def name(self, suffix):
        return f"exc.{suffix}"

    def text(self, name):
        return self.offline[name]

    def get(self, name):
        return self.offline["exc.result"] if name == "result" else {"State": 1, "Rate": RATE}[name]

    def wait_for(self, name, _):
        return self.get(name)

    def put(self, name, value=1):
        if self.name(name) in self.offline.parameters:
            self.offline[self.name(name)] = value
        else:
            self.offline.press(self.name(name))
        if name == "renew":
            self.offline.stay(0, self.random.integers(80, 120), "exc.tone")
            self.meanwhile()

    def refuse_hold(self):
        pass


@pytest.fixture
def sweeper(monkeypatch):
    monkeypatch.setattr(sweep, "RENEW_SECONDS", 0)

    def make(sim, *nodes, plant=PLANT):
        loop = rig(f"sim sim {plant} {sim}", *nodes)
        loop.stay(0, 500)
        made = sweep.Sweep(OfflinePvs(loop), TONE, segments=4, settle=0.2, attempts=1)
        made.pvs.put("segments", 4)
        return made

    return make


def behind(block):
    return "ao0=b.out", PID, EXCITE, f"b {block}"


def before(block):
    return "ao0=exc.out", f"b {block}", PID.replace("sim.ai0", "b.out"), EXCITE


def two_channels(sim):
    return f"ao=exc.out {sim}", f"ctl pid in=sim.ai setpoint=[1 2] ki={KI}", EXCITE


def analytic_margins():
    """An integrator that includes the present error, and the plant behind a zero-order hold."""
    natural = 2 * np.pi * RESONANCE
    top, bottom, _ = signal.cont2discrete(([natural**2], [1, natural / Q, natural**2]), 1 / RATE, "zoh")
    z = np.exp(2j * np.pi * np.linspace(1, 200, 40000) / RATE)
    loop = KI / RATE * z / (z - 1) * np.polyval(top[0], z) / np.polyval(bottom, z)
    crossover, half_turn = np.argmax(np.abs(loop) < 1), np.argmax(np.unwrap(np.angle(loop)) < -np.pi)
    return 180 + np.angle(loop[crossover], deg=True), -20 * np.log10(np.abs(loop[half_turn]))


# At 70 Hz the tone swings the excite block's output by about 0.24 around 1, the plant's by 0.6, and the pid's by 0.05.
LIMITED = {
    "max": (("ao0=exc.out ao0.max=1.2", PID, EXCITE), "sim.ao0 was limited"),
    "slew": (("ao0=exc.out ao0.slew=80", PID, EXCITE), "sim.ao0 was limited"),
    "ramp": (("ao0=b.out ao0.ramp=0.1", "ctl gain in=sim.ai0 gain=-0.1", EXCITE, "b gain in=exc.out offset=5"), "ao0"),
    "max behind a calc": (("ao0=b.out ao0.max=1.4", PID, EXCITE, "b calc a=exc.out expr=2*A"), "sim.ao0 was limited"),
    "a monitor, which may drive the plant": (("ao0=exc.out ao1=exc.out ao1.max=1.1", PID, EXCITE), "sim.ao1"),
    "pid's max": (("ao0=exc.out", f"{PID} max=1.04", EXCITE), "ctl.out was limited"),
    "pid's min": (("ao0=exc.out", f"{PID} min=0.96", EXCITE), "ctl.out was limited"),
    "pid's integral alone": (("ao0=exc.out", f"{PID} kd=1e-5 max=1.045", EXCITE), "ctl.out was limited"),
    "rail": (("ao0=exc.out quantise=1 range=1.5", PID, EXCITE), "sim.ai0 was at a rail"),
    "clamp behind": (behind("limit in=exc.out max=1.2"), "b.out was limited"),
    "slew behind": (behind("limit in=exc.out slew=80"), "b.out was limited"),
    "clamp before": (before("limit in=sim.ai0 min=0.5"), "b.out was limited"),
    "lookup behind": (behind("lookup in=exc.out x=[0 1.2] y=[0 1.2]"), "b.out was limited"),
    "lookup before": (before("lookup in=sim.ai0 x=[0 1.5] y=[0 1.5]"), "b.out was at a rail"),
    "lookup's flat end": (before("lookup in=sim.ai0 x=[0 1.5 9] y=[0 1.5 1.5]"), "b.out was limited"),
    "MIN behind": (behind("calc a=exc.out expr=MIN(A,1.2)"), "b.out was limited"),
    "MAX before": (before("calc a=sim.ai0 b=0.5 expr=MAX(A,B)"), "b.out was limited"),
    "a condition": (before("calc a=sim.ai0 expr=A>1.5?1.5:A"), "b.out was limited"),
    "one term flat throughout": (behind("calc a=exc.out b=sim.ai0 expr=A+MIN(B,-3)+3"), "b.out was limited"),
    "a gate": (behind("calc a=exc.out b=sim.ai0 expr=B>1.5?1:A"), "b.out was limited"),
    "an integrator in a calc": (
        ("ao0=exc.out", f"ctl calc a=sim.ai0 expr=MIN(VAL+{KI}*DT*(1-A),1.04)", EXCITE),
        "ctl.out was limited",
    ),
    "a site's rail": (("ao0=exc.out", "b cClipper in=sim.ai0", "ctl pid in=b.out setpoint=0.6 ki=35", EXCITE), "b.out"),
    "a site's slope of 0": (behind("cClamp in=exc.out"), "b.out was limited"),
    "statespace, railed": (
        ("ao0=exc.out quantise=1 range=0.5", "ctl statespace in=sim.ai0 a=[1] b=[-0.035] c=[1]", EXCITE),
        "sim.ai0 was at a rail",
    ),
    "an outer controller": (
        ("ao0=exc.out", "top pid in=sim.ai0 setpoint=1 ki=5 max=1", PID.replace("=1", "=top.out kp=0.1"), EXCITE),
        "top.out was limited",
    ),
    "an actuator that is off": (behind("switchoff in=exc.out use=0"), "exc.out was not selected"),
    "a controller that is not selected": (behind("switch in=exc.out,sim.ai1 select=1"), "exc.out was not selected"),
    "another channel's output": (two_channels("ao1.max=1.5"), "sim.ao1 was limited"),
    "another channel's rail": (two_channels("quantise=1 range=1.9 ao1.scale=2 ai1.scale=0.5"), "was"),
    "a stale feed-forward": (
        (
            "ao0=exc.out",
            "tx send in=sim.ai0",
            "rx receive from=test.tx fallback=1 maxAge=1us",
            *before("gain in=rx.out")[1:],
        ),
        "rx.out was stale",
    ),
    "a setpoint beyond its table": (
        ("ao0=exc.out", "b lookup in=7 x=[0 1] y=[0 1]", PID.replace("=1", "=b.out"), EXCITE),
        "ctl.out was stale or in doubt",
    ),
}


@pytest.mark.parametrize(("nodes", "cause"), LIMITED.values(), ids=LIMITED)
def test_a_limit_on_the_way_round_is_named(sweeper, nodes, cause):
    assert cause in sweeper(*nodes).measure(70).limited_by


@pytest.mark.parametrize(
    ("nodes", "write", "cause"),
    [
        (behind("gain in=exc.out"), ("b.gain", 1.1), "b.out was in a bumpless transfer"),
        (behind("switch in=exc.out,sim.ai1 select=0"), ("b.select", 1), "b.out was in a bumpless transfer"),
        (("ao0=exc.out", "ctl pid in=sim.ai0 setpoint=1 kp=0.1", EXCITE), ("ctl.kp", 0.2), "ctl.out was in a bump"),
    ],
)
def test_a_change_while_the_tone_settles_counts(sweeper, nodes, write, cause):
    made = sweeper(*nodes)
    writes = [write]
    made.pvs.meanwhile = lambda: writes and made.pvs.offline.set(dict([writes.pop()]))
    assert cause in made.measure(70).limited_by


def test_one_limited_cycle_spoils_its_own_point_only(sweeper):
    made = sweeper(*behind("limit in=exc.out max=5"))
    loop, once = made.pvs.offline, [True]

    def pinch():
        if once and once.pop():
            loop["b.max"] = 0.5
            loop.stay(0, 1)
            loop["b.max"] = 5

    made.pvs.meanwhile = pinch
    assert [made.measure(70).limited_by for _ in range(2)] == ["b.out was limited", ""]


RAILED = "ao0=exc.out ao1=9.9999 quantise=1"
SPARE = "spare pid in=sim.ai1 setpoint=-1 ki=9 min=-1"
LINEAR = {
    "plain": ("ao0=exc.out", PID, EXCITE),
    "noise and a converter's steps": ("ao0=exc.out noise=0.005 quantise=1", PID, EXCITE),
    "limits that do not act": ("ao0=b.out ao0.slew=900", f"{PID} max=3", EXCITE, "b limit in=exc.out min=-1 slew=900"),
    "a calc's that do not": behind("calc a=exc.out b=sim.ai0 c=4 expr=B>9?0:MAX(MIN(A,C),-4)"),
    "a site's block": behind("cOpaque in=exc.out"),
    "a rail that is only watched": (RAILED, PID, EXCITE, "guard interlock in=sim.ai1 low=-5"),
    "a rail that a matrix masks": (RAILED, *before("matrix in=sim.ai matrix=[1 0]")[1:]),
    "a rail of a pid in manual": (f"{RAILED} outputs=3 ao2=spare.out", f"{SPARE} mode=manual", PID, EXCITE),
    "a pid that is not selected": (
        RAILED,
        SPARE,
        PID,
        "b switch in=spare.out,ctl.out select=1",
        "exc excite in=b.out limit=1",
    ),
    "a limit that the tone does not reach": ("ao0=exc.out ao1=b.out ao1.max=1", "b limit in=5 max=2", PID, EXCITE),
    "a limit that leads nowhere": ("ao0=exc.out", PID, EXCITE, "b limit in=exc.out max=0"),
}


def swept(made):
    made.run(np.geomspace(4, 333.3, 12).tolist(), True, lambda _: None)
    return Response(made.points)


@pytest.mark.parametrize("nodes", LINEAR.values(), ids=LINEAR)
def test_the_margins_of_a_linear_loop_are_scipys(sweeper, nodes):
    response = swept(sweeper(*nodes))
    assert [point for point in response.points if point.spoilt] == []
    margins = response.margins()
    assert (margins.phase_margin_deg, margins.gain_margin_db) == pytest.approx(analytic_margins(), abs=0.4)


@pytest.mark.parametrize(
    ("pid", "advice"),
    [
        (f"{PID} max=1.01", "was limited: lower --amplitude"),
        ("ctl pid in=sim.ai0 setpoint=1 ki=900 min=-3 max=3", "even with no tone: the loop is unstable"),
        (f"{PID} mode=manual", "no tone came back: the loop is open"),
    ],
)
def test_the_advice_fits_the_cause(sweeper, pid, advice):
    made = sweeper("ao0=exc.out", pid, EXCITE)
    made.run([30, 70], True, lambda _: None)
    text = as_text(Response(made.points))
    assert advice in text and "-300" not in text
    assert ("--amplitude" in text) == ("--amplitude" in advice)


HIDDEN = {
    "a clamp behind": behind("calc a=exc.out expr=(ABS(A-0.85)-ABS(A-1.15))/2+1"),
    "a soft one before": before("calc a=sim.ai0 expr=1+0.3*TANH((A-1)/0.3)"),
    "a dead band": behind("calc a=exc.out expr=ABS(A-1)<0.05?1:A"),
    "a kink at the working point": (
        "ao0=b.out",
        "ctl gain in=sim.ai0 gain=-0.2",
        EXCITE,
        "b lookup in=exc.out x=[-9 0 9] y=[-4 0 9]",
    ),
    "a site's clamp": behind("cppOpaque in=exc.out most=1.12"),
}


@pytest.mark.parametrize("nodes", HIDDEN.values(), ids=HIDDEN)
def test_a_limit_that_nothing_declares_shows_as_distortion(sweeper, nodes):
    response = swept(sweeper(*nodes))
    assert any(point.distorted for point in response.points)
    assert not any(point.limited_by for point in response.points)
    assert (response.margins().phase_margin_deg, response.margins().gain_margin_db) == (None, None)


def test_noise_as_large_as_half_the_tone_neither_hides_a_clamp_nor_passes_for_one(sweeper):
    clean, clamped = (
        swept(sweeper("ao0=b.out noise=0.1", PID, EXCITE, f"b cppOpaque in=exc.out most={most}")) for most in (9, 1.15)
    )
    assert clamped.is_spoilt and not clean.is_spoilt
    assert clean.margins().gain_margin_db == pytest.approx(analytic_margins()[1], abs=1)


def test_hum_at_a_harmonic_is_no_distortion(sweeper):
    point = sweeper("ao0=exc.out disturbance=0.05 disturbanceFrequency=50Hz", PID, EXCITE).measure(25)
    assert point.trusted and 22 < point.frequency < 24


@pytest.mark.parametrize("frequency", [33, 49, 50, 51, 73])
def test_nor_is_hum_near_the_tone(sweeper, frequency):
    assert not sweeper("ao0=exc.out disturbance=0.05 disturbanceFrequency=50Hz", PID, EXCITE).measure(frequency).spoilt


@pytest.mark.parametrize("frequency", [RATE / 4, RATE / 3])
def test_nor_is_the_tone_where_a_harmonic_would_fold_onto_it(sweeper, frequency):
    point = sweeper("ao0=exc.out", "ctl gain in=sim.ai0 gain=-0.5", EXCITE, plant="plant=loopback").measure(frequency)
    assert point.trusted and point.frequency == pytest.approx(frequency)
