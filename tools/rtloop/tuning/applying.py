"""Gives a running pid the gains that were proposed for it."""

import numpy as np

from rtloop.client import Client
from rtloop.errors import UserError
from rtloop.pidpvs import GAINS, PidPvs
from rtloop.restorer import restoring
from rtloop.tuning.design import Proposal


def apply_gains(loop: Client, proposal: Proposal, pid: str = "ctl") -> None:
    """All in one cycle. Gains whose margins the measurements cannot show are refused."""
    if partial := [each for each in proposal.predictions if not each.fit.is_bounded]:
        end = min(each.fit.data.frequency[-1] for each in partial)
        channels = " and ".join(each.name for each in partial if each.channel is not None and proposal.width > 1)
        sweep = f"rtloop bode --lowest {end:.3g}Hz" + f" for each --channel of {channels}" * bool(channels)
        raise UserError(f"a resonance above {end:.4g} Hz could spoil these margins: add a file of {sweep}")
    if not proposal.covers_all:
        raise UserError(
            f"the pid's {proposal.width} channels were not measured together, and may have a higher gain than "
            "these files show: add a file of rtloop step, for all channels"
        )
    controller, law = PidPvs(loop, pid), proposal.law
    if proposal.name not in ("", controller.title):
        raise UserError(f"the measurement is of {proposal.name}, and not of {controller.title}")
    present = controller.law(law.rate)
    if present.leak != law.leak or (law.kd and present.derivative_frequency != law.derivative_frequency):
        raise UserError(f"{controller.title} has another leak or derivativeFrequency than was measured: measure again")
    controller.refuse_hold()
    widths = {name: np.size(controller.get(f"{name}_RBV")) for name in GAINS}
    with restoring(loop) as restorer:
        restorer.put_together({controller.name(name): np.full(widths[name], getattr(law, name)) for name in GAINS})
