import os
import signal

import pytest

from harness import build, network
from harness.ioc import Ioc

network.keep_on_loopback()
# A shell starts a background job with SIGINT ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

NEEDS_ASYN = "needs the build with ASYN set in configure/RELEASE.local"


def pytest_report_header():
    asyn = "with" if build.has_asyn() else "without"
    return f"rtloop: Base {build.BASE}, {asyn} asyn, sanitizers: {build.sanitizers() or 'none'}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("asyn") and not build.has_asyn():
        pytest.skip(NEEDS_ASYN)
    if item.get_closest_marker("realtime") and (reason := build.why_not_realtime()):
        pytest.skip(reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has every privilege and program, so a skip there would hide a test that never runs."""
    report = yield
    if report.skipped and os.environ.get("CI") and NEEDS_ASYN not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def start_ioc(tmp_path):
    """Starts IOCs, with the arguments of Ioc, and stops them after the test."""
    iocs = []

    def start(script=None, *, wait=True, **options):
        if build.sanitizers() and "THREAD_AUDIT" in options.get("environment", {}):
            pytest.skip("needs the build without sanitizers, which take over the same functions as the audit")
        folder = tmp_path / f"ioc{len(iocs)}"
        folder.mkdir()
        iocs.append(Ioc(script, folder=folder, **options))
        if wait:
            iocs[-1].wait_until_ready()
        return iocs[-1]

    yield start
    for ioc in iocs:
        ioc.close()
        print(ioc.output)
    crashes = [ioc.process.returncode for ioc in iocs if ioc.crashed]
    assert not crashes, f"an IOC crashed or would not exit: status {crashes}"
