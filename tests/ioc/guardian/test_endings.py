"""However an IOC ends, its guardian takes the outputs safe, says so, and ends too."""

import contextlib
import os
import signal
import socket
import sys

import pytest

from rtloop.client import MAJOR, NO_ALARM
from rtloop.testing import TIMEOUT, wait_until
from support import build, standins
from support.guardian import (
    CRASH,
    DRIVEN,
    LONGEST_RAMP_STEP,
    RACK_LIBRARY,
    SAFE,
    Guardian,
    children_of,
    guardians_of,
    script,
)

RAMP = 25
# A group of its own, no core file, and the default for signals that whoever started the tests may ignore
ALONE = ["setsid", "prlimit", "--core=0", "env", "--default-signal"]


def kill(ioc, ending=signal.SIGKILL):
    """Returns once its guardian has ended."""
    guardian = Guardian(ioc.process.pid)
    ioc.process.send_signal(ending)
    guardian.wait_for_exit()


@pytest.mark.parametrize("ending", ["a block crashes", "SIGKILL", "SIGQUIT", "SIGABRT", "SIGUSR1"])
def test_the_outputs_ramp_from_where_they_were(rtloop_ioc, rack, ending):
    ioc = rtloop_ioc(script(rack.node(options=f"ao0.ramp={RAMP}")), wrapper=ALONE)
    ioc.may_crash = True
    guardian = Guardian(ioc.process.pid)
    rack.expect_driven()
    if ending in signal.Signals.__members__:
        os.killpg(ioc.process.pid, signal.Signals[ending])
    else:
        rack.cause(CRASH)
    assert ioc.wait_for_exit() == -signal.Signals.__members__.get(ending, signal.SIGSEGV)
    guardian.wait_for_exit()
    assert (rack.output[0], rack.writer[0], rack.largest_rise[0]) == (SAFE, guardian.pid, 0)
    assert 0 < rack.largest_step[0] <= RAMP * LONGEST_RAMP_STEP
    assert f"loop fb: guardian: the IOC, process {ioc.process.pid}, has ended. Taking daq safe" in ioc.output
    assert "loop fb: guardian: daq is safe" in ioc.output


def test_an_ending_in_the_middle_of_the_iocs_own_ramp_is_finished_from_there(rtloop_ioc, rack):
    ioc = rtloop_ioc(script(rack.node(options="ao0.ramp=5")))
    rack.expect_driven()
    ioc.process.terminate()
    rack.expect(lambda value: value < DRIVEN - 1)
    kill(ioc)
    assert (rack.output[0], rack.largest_rise[0]) == (SAFE, 0)
    assert rack.writer[0] != ioc.process.pid and rack.largest_step[0] <= 5 * LONGEST_RAMP_STEP


def test_a_guardian_needs_no_table_file(rtloop_ioc, rack, tmp_path):
    (tmp_path / "trim.csv").write_text("0.5,0.25")
    (tmp_path / "names.txt").write_text("SUPPLY")
    options = f"trim.file={tmp_path}/trim.csv ao0.names={tmp_path}/names.txt"
    ioc = rtloop_ioc(script(rack.node(options=options)), init=False)
    for name in ("trim.csv", "names.txt"):
        (tmp_path / name).unlink()
    ioc.command("iocInit")
    rack.expect_driven()
    kill(ioc)
    assert rack.output[0] == SAFE


def test_a_guardian_has_the_safe_values_that_the_ioc_read(rtloop_ioc, rack, tmp_path):
    (table := tmp_path / "safe.csv").write_text("safe,other\n-1.25,9\n-1.5,9\n")
    options = f"ao[0:1].safe.file={table} ao[0:1].safe.columns=safe ao[1:2].safe=0.5"
    ioc = rtloop_ioc(script(rack.node(options=options).replace(f"ao0.safe={SAFE}", "")), init=False)
    table.write_text("safe,other\n3,9\n3,9\n")
    ioc.command("iocInit")
    rack.expect_driven()
    kill(ioc)
    assert (rack.output[0], rack.output[1]) == (-1.25, 0.5)


def test_no_signal_but_sigkill_ends_a_guardian_and_that_raises_the_alarm(rtloop_ioc, rack):
    ioc = rtloop_ioc(script(rack.node()))
    ioc.wait_for("Guardian", "Watching")
    assert (ioc.severity("Guardian"), ioc.text("GuardianWhy")) == (NO_ALARM, "")
    guardian = Guardian(ioc.process.pid)
    for name in ("TERM", "HUP", "INT", "QUIT", "USR1", "PIPE", "KILL"):
        guardian.send_signal(signal.Signals[f"SIG{name}"])
    guardian.wait_for_exit()
    ioc.wait_for("Guardian", "Absent")
    ioc.wait_for_text("GuardianWhy", "its guardian has ended by signal 9")
    assert (ioc.severity("Guardian"), ioc.label("State")) == (MAJOR, "Running")


def test_a_held_output_and_a_heartbeat_are_never_written(rtloop_ioc, rack, other_rack):
    ioc = rtloop_ioc(
        script(
            rack.node(options="ao1=daq.ai0 ao1.safe=hold ao2=beat.out ao3=volts.out ao[2:3].safe=7"),
            f'loopAddIo fb more rack "file={other_rack.path} ao[0:1]=both.out ao.safe=7"',
            "loopAddBlock fb beat heartbeat",
            'loopAddBlock fb volts gain "in=beat.out gain=5"',
            'loopAddBlock fb both pack "in=volts.out,daq.ai0"',
        )
    )
    rack.expect_driven()
    other_rack.expect(DRIVEN, 1)
    kill(ioc)
    assert (rack.output[0], rack.output[1], other_rack.output[1]) == (SAFE, DRIVEN, 7)
    assert [*rack.writer[1:], other_rack.writer[0]] == [ioc.process.pid] * 4


@pytest.mark.parametrize("ending", ["exit", "SIGKILL while disabled"])
def test_outputs_that_are_safe_are_not_opened_again(rtloop_ioc, rack, ending):
    ioc = rtloop_ioc(script(rack.node(), enable=ending == "exit"))
    guardian = Guardian(ioc.process.pid)
    rack.expect(DRIVEN if ending == "exit" else SAFE)
    ioc.send("exit") if ending == "exit" else ioc.process.kill()
    guardian.wait_for_exit()
    assert (rack.output[0], rack.opens) == (SAFE, 1)
    assert ("guardian:" in ioc.output) == ("No output is left to take safe" in ioc.output) == (ending != "exit")


def test_nor_are_they_after_a_crash_in_the_second_cycle(rtloop_ioc, rack):
    rack.input[2] = CRASH
    late = ["loopAddBlock fb late delay in=daq.ai2", "loopAddBlock fb worse mishap in=late.out"]
    ioc = rtloop_ioc(script(rack.node(), *late, enable=False), wrapper=ALONE, wait=False)
    ioc.may_crash = True
    ioc.wait_for_output("guardian: the IOC")
    assert "No output is left to take safe" in ioc.output
    assert (rack.output[0], rack.opens) == (SAFE, 1)


def test_a_loop_with_nothing_to_guard_or_with_the_option_off_has_none(rtloop_ioc, rack, other_rack):
    ioc = rtloop_ioc(
        script(rack.node(), loop="timeout=60s guardian=0")
        + f"""
        loopCreate idle "rate=10Hz realtime=off"
        loopAddIo idle simulated sim ao0=1
        loopAddIo idle held rack "file={other_rack.path} ao0=1 ao.safe=hold ao1=beat.out ao1.safe=0"
        loopAddBlock idle beat heartbeat
        loopLoadRecords idle $(P)idle:"""
    )
    rack.expect_driven()
    ioc.wait_for("Guardian", "Off")
    ioc.wait_for("idle:Guardian", "Not needed")
    assert ioc.severity("Guardian") == ioc.severity("idle:Guardian") == NO_ALARM
    assert children_of(ioc.process.pid) == []


def test_a_device_that_needs_the_ioc_is_named_and_the_others_are_covered(rtloop_ioc, rack, other_rack):
    ioc = rtloop_ioc(script(other_rack.node("needy", "needsShell=1"), rack.node()))
    rack.expect_driven()
    ioc.wait_for("Guardian", "Partial")
    ioc.wait_for_text("GuardianWhy", "needy, which does not work outside the IOC: rackConfigure has not run")
    assert ioc.severity("Guardian") == MAJOR
    kill(ioc)
    assert (rack.output[0], other_rack.output[0]) == (SAFE, DRIVEN)


@pytest.mark.parametrize(
    ("options", "wrapper", "why"),
    [("needsShell=1", [], "rackConfigure"), ("", ["prlimit", "--fsize=30000"], "a limit on file sizes")],
)
def test_a_loop_that_can_have_no_guardian_runs_in_alarm(rtloop_ioc, rack, options, wrapper, why):
    ioc = rtloop_ioc(script(rack.node(options=options)), wrapper=wrapper)
    rack.expect_driven()
    ioc.wait_for("Guardian", "Absent")
    ioc.wait_for_text("GuardianWhy", why)
    assert ioc.severity("Guardian") == MAJOR and guardians_of(ioc.process.pid) == []
    ioc.wait_for_output("loop fb: WARNING: it has no guardian")


@pytest.mark.parametrize("trouble", ["hangs_in_open", "refuses_open"])
def test_a_device_that_hangs_or_refuses_holds_up_no_other(rtloop_ioc, rack, other_rack, trouble):
    ioc = rtloop_ioc(script(other_rack.node("first"), rack.node()))
    guardian = Guardian(ioc.process.pid)
    rack.expect_driven()
    setattr(other_rack, trouble, 1)
    ioc.process.kill()
    rack.expect(SAFE)
    assert other_rack.output[0] == DRIVEN
    other_rack.hangs_in_open = 0
    guardian.wait_for_exit()
    if trouble == "refuses_open":
        assert "first could not be made safe: the rack is off" in ioc.output
    else:
        assert other_rack.output[0] == SAFE


# Kills for process_mrelease, as a service's SystemCallFilter does for what it does not list
UNDER_SECCOMP = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 448), (0x06, 0, 0, 0x80000000), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, no_new_privileges, seccomp = ctypes.CDLL(None).prctl, 38, 22
assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
assert prctl(seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def test_a_system_call_filter_does_not_end_the_guardian(rtloop_ioc, rack):
    node = rack.node(options=f"sharing=refuses ao0.ramp={RAMP}")
    ioc = rtloop_ioc(script(node), wrapper=[sys.executable, "-c", UNDER_SECCOMP])
    rack.expect_driven()
    kill(ioc)
    assert rack.output[0] == SAFE


def test_a_blocked_console_holds_up_no_ramp(rtloop_ioc, rack, tmp_path):
    os.mkfifo(tmp_path / "console")
    console = os.open(tmp_path / "console", os.O_RDWR | os.O_NONBLOCK)
    wrapper = ["sh", "-c", f'exec "$@" 2>{tmp_path}/console', "sh"]
    ioc = rtloop_ioc(script(rack.node(options=f"ao0.ramp={RAMP}")), wrapper=wrapper)
    guardian = Guardian(ioc.process.pid)
    rack.expect_driven()
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(console, b".")
    ioc.process.kill()
    rack.expect(SAFE)
    assert os.read(console, 1 << 20)
    guardian.wait_for_exit()
    os.close(console)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a /dev of its own")
def test_what_a_terminal_would_lose_goes_to_syslog(rtloop_ioc, rack, tmp_path):
    far_end, terminal = os.openpty()
    private_dev = f"mount -t tmpfs none /dev && mknod /dev/null c 1 3 && ln -s {tmp_path}/syslog /dev/log"
    wrapper = ["unshare", "--mount", "sh", "-c", f'exec 2>{os.ttyname(terminal)} && {private_dev} && exec "$@"', "sh"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog, contextlib.chdir(tmp_path):
        syslog.bind("syslog")
        syslog.settimeout(TIMEOUT)
        ioc = rtloop_ioc(script(rack.node()), wrapper=wrapper)
        rack.expect_driven()
        os.close(far_end)
        os.close(terminal)
        kill(ioc)
        assert b"Taking daq safe" in syslog.recv(1000) and b"loop fb: guardian: daq is safe" in syslog.recv(1000)


def test_relative_paths_and_a_driver_that_the_dead_ioc_had_to_itself(rtloop_ioc, rack, tmp_path):
    text = script(rack.node(options="sharing=refuses")).replace(str(rack.path), rack.path.name)
    text = text.replace(
        f"dlload {RACK_LIBRARY}", f"cd {RACK_LIBRARY.parent}\ndlload ./{RACK_LIBRARY.name}\ncd {tmp_path}"
    )
    ioc = rtloop_ioc(f"{text}\ncd {tmp_path}/ioc0")
    rack.expect_driven()
    kill(ioc)
    assert rack.output[0] == SAFE


@pytest.mark.skipif(bool(build.sanitizers()), reason="needs the build without sanitizers, as Base's softIoc is")
def test_an_ioc_that_has_all_of_rtloop_from_dlload(rtloop_ioc, rack):
    dbd = build.TOP / "dbd/rtloop.dbd"
    preamble = f"dlload {RACK_LIBRARY}\ndlload {build.LIBRARIES}/librtloopIoc.so\n"
    ioc = rtloop_ioc(
        script(rack.node()),
        preamble=f"{preamble}dbLoadDatabase {dbd.with_name('rtloopIoc.dbd')}\nregisterAllRecordDeviceDrivers\n",
        program=[build.BASE_BIN / "softIoc"],
    )
    rack.expect_driven()
    kill(ioc)
    assert rack.output[0] == SAFE


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=repr)
def test_a_daqmx_board(tmp_path, rtloop_ioc, ending):
    daqmx = standins.Daqmx(tmp_path)
    ioc = rtloop_ioc(
        f"""
        loopCreate fb "rate=200Hz trigger=daq realtime=off timeout={1 if ending == signal.SIGSTOP else 60}s enable=1"
        loopAddIo fb daq daqmx "device=Dev1 aiChannels=0 aoChannels=0,1 output=clocked doLines=2,3 ao=3 do=1"
        loopSet fb daq "ao0.safe=-2 ao0.ramp=25 ao1.safe=hold do1.safe=hold"
        loopAddIo fb second daqmx "device=Dev2 clock=daq aiChannels=0 aoChannels=0 ao0=2"
        loopLoadRecords fb $(P)
        """,
        environment=daqmx.environment,
    )

    def outputs():
        return [*daqmx.dev1.ao, *daqmx.dev1.lines[2:4], daqmx.dev2.ao[0]]

    wait_until(lambda: outputs() == [3, 3, 1, 1, 2], lambda: f"the driven values, and not {outputs()}:\n{ioc.output}")
    kill(ioc, ending)
    assert (outputs(), ioc.wait_for_exit()) == ([-2, 3, 0, 1, 0], -signal.SIGKILL)
    assert not [line for line in daqmx.log if line.startswith("VIOLATION")]
