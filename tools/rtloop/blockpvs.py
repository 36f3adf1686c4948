"""The PVs of one block of a running loop."""

import time
from typing import Any

from rtloop.channels import Channels
from rtloop.errors import UserError

POLL_SECONDS = 0.02
STATE_INVALID = 4


class BlockPvs:
    def __init__(self, prefix: str, block: str, timeout: float) -> None:
        self.loop = Channels(prefix, timeout)
        self.block = block
        # Such a loop's blocks have no PVs.
        if self.loop.get("State") == STATE_INVALID:
            raise UserError(f"the loop is Invalid: {self.loop.text('Fault')}")

    def name(self, suffix: str) -> str:
        return f"{self.block}:{suffix}"

    def get(self, suffix: str) -> Any:
        return self.loop.get(self.name(suffix))

    def put(self, suffix: str, value: Any = 1) -> None:
        """A refusal comes with the IOC's reason."""
        try:
            self.loop.put(self.name(suffix), value)
        except UserError as error:
            if "LastError" not in str(error):
                raise
            # The reason arrives with the IOC's next update, and until then an older one stands there.
            time.sleep(0.3)
            reason = self.loop.text("LastError")
            raise (UserError(f"the IOC refused {reason}") if reason.startswith(self.name(suffix)) else error) from None

    def refuse_hold(self) -> None:
        if self.loop.get("Hold"):
            raise UserError(
                f"{self.loop.prefix}Hold is set, so no setting would reach {self.block}: end the hold first"
            )
