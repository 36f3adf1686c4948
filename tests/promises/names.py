"""The list of public names in names.txt, and those that this build has."""

from pathlib import Path

from harness.lan import why_no_lan
from promises import installed_names, ioc_names, tool_names

LIST = Path(__file__).with_name("names.txt")
HEADING = "# The public names. `make promises` adds new ones. None may be removed or changed: sites rely on them.\n"


def recorded() -> set[str]:
    return {line for line in LIST.read_text().splitlines() if line and not line.startswith("#")}


def present() -> set[str]:
    """Without a network namespace no station can be made, and its PVs are taken on trust."""
    station = (
        {name for name in recorded() if name.startswith("pv station")} if why_no_lan() else ioc_names.station_pvs()
    )
    return ioc_names.names() | installed_names.names() | tool_names.names() | station


def add(names: set[str]) -> None:
    LIST.write_text(HEADING + "".join(f"{name}\n" for name in sorted(recorded() | names)))
