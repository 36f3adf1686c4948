"""No public name disappears, and none goes unrecorded."""

import pytest

from promises import names


@pytest.fixture(scope="module")
def present():
    return names.present()


def test_no_public_name_has_gone(present):
    gone = sorted(names.recorded() - present)
    assert not gone, "Sites rely on these, so bring them back:\n" + "\n".join(gone)


def test_every_public_name_is_recorded(present):
    new = sorted(present - names.recorded())
    assert not new, "These become promises. If they are well named, record them with `make promises`:\n" + "\n".join(
        new
    )
