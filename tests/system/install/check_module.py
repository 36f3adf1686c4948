"""`make check-install`: installs the module, deletes its source, and makes a new IOC of it as the tutorial says."""

import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from rtloop.testing import TIMEOUT, wait_until
from support import build, outside

TUTORIAL = (build.TOP / "docs/tutorial.md").read_text().partition("## Add it to your IOC")[2]
MAKEFILE_LINES, ASYN_MAKEFILE_LINES = re.findall(r"```make\n(myIoc_.*?)```", TUTORIAL, re.DOTALL)
(SCRIPT,) = re.findall(r"```\w*\n(on error break\n< envPaths\n.*?)```", TUTORIAL, re.DOTALL)
GUIDE = (build.TOP / "docs/how-to/install.md").read_text()
(LEAN_MAKEFILE_LINES,) = re.findall(r"```make\n(myIoc_.*?)```", GUIDE, re.DOTALL)
PART_LIBRARIES = {dbd: libraries for libraries, dbd in re.findall(r"\| `([\w ]+)` \| `(\w+)\.dbd` \|", GUIDE)}
# A command whose output shows that the part is there
PART_SIGNS = {
    "rtloopDevices": ("loopHelp", "`gpio`"),
    "rtloopPv": ("loopHelp", "`pv`"),
    "rtloopCapture": ("loopHelp", "`capture`"),
    "rtloopFmu": ("loopHelp", "`fmu`"),
    "rtloopTrace": ("dbl", "MY:Trace"),
    "rtloopNrmIoc": ("help", "nrmReport"),
    "rtloopSampler": ("help", "samplerCreate"),
}
STATIC = "STATIC_BUILD = YES\nSHARED_LIBRARIES = NO\n"


@dataclass
class Site:
    folder: Path
    is_static: bool
    base: Path
    asyn: str

    @property
    def module(self):
        return self.folder / "modules/rtloop"

    def configure(self, top, modules="", settings=""):
        asyn = f"ASYN = {self.asyn}\n" if self.asyn else ""
        (top / "configure/RELEASE.local").write_text(f"{modules}{asyn}EPICS_BASE = {self.base}\n")
        (top / "configure/CONFIG_SITE.local").write_text(settings + (STATIC if self.is_static else ""))

    def make(self, top, *arguments):
        # conda-forge's static Base comes without a compiler.
        compiler = [] if self.base == build.BASE else [f"BUILD_PREFIX={build.BASE.parent}"]
        outside.make(top, f"-j{len(build.CPUS)}", *compiler, *arguments)


def copy_source_and_objects(source):
    """The objects save compiling everything again. Nothing that was installed in place comes along."""

    def left_out(folder, names):
        installed = {"bin", "lib", "dbd", "include", ".env", ".git"} if Path(folder) == build.TOP else set()
        patterns = shutil.ignore_patterns("*.local", "*.conda", "*.dbd.d", "envPaths", "O.cross", "O.fuzz", "*cache*")
        return installed | patterns(folder, names)

    shutil.copytree(build.TOP, source, symlinks=True, ignore=left_out)
    for generated in source.glob("**/O.Common/*.dbd"):
        generated.unlink()


@pytest.fixture(scope="module", params=["shared", "static"])
def site(request, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"), request.param == "static", build.BASE, os.environ["RTLOOP_ASYN"])
    if site.is_static and not (build.BASE / "lib" / build.ARCH / "libCom.a").exists():
        # An IOC cannot mix this Base with an asyn that was built against another.
        site.base, site.asyn = Path(os.environ["RTLOOP_ENV_DIR"], "static/epics"), ""
    source = site.folder / "source"
    copy_source_and_objects(source)
    site.configure(source, settings=f"INSTALL_LOCATION = {site.module}\n")
    site.make(source)
    assert not any((source / folder).exists() for folder in ("bin", "lib", "dbd", "include"))
    shutil.rmtree(source)
    yield site
    shutil.rmtree(site.folder)


def new_application(site, top, lines, linker_flag="--as-needed"):
    top.mkdir()
    make_base_app = ["perl", site.base / "bin" / build.ARCH / "makeBaseApp.pl", "-u", "tester", "-t", "ioc"]
    for arguments in (["myIoc"], ["-i", "-a", build.ARCH, "-p", "myIoc", "myIoc"]):
        subprocess.run([*make_base_app, *arguments], cwd=top, stdin=subprocess.DEVNULL, check=True)
    site.configure(top, modules=f"RTLOOP = {site.module}\n", settings=f"PROD_LDFLAGS += -Wl,{linker_flag}\n")
    makefile = top / "myIocApp/src/Makefile"
    last = "myIoc_LIBS += $(EPICS_BASE_IOC_LIBS)"
    added = (ASYN_MAKEFILE_LINES if site.asyn else "") + lines
    makefile.write_text(makefile.read_text().replace(last, added + last))
    site.make(top, "HOST_OPT=NO")
    return top


@pytest.fixture(scope="module")
def application(site):
    return new_application(site, site.folder / "myIoc", MAKEFILE_LINES)


@pytest.fixture(scope="module")
def lean_application(site):
    """Linked so that whatever is absent was never named, and not merely dropped."""
    return new_application(
        site, site.folder / "leanIoc", LEAN_MAKEFILE_LINES + "myIoc_DBD += dlload.dbd\n", "--no-as-needed"
    )


@pytest.fixture
def start_application(rtloop_ioc):
    def start(top, script=SCRIPT):
        script = script.replace("< envPaths", f"< {top}/iocBoot/iocmyIoc/envPaths")
        return rtloop_ioc(script, preamble="", prefix="MY:", program=[outside.program(top, "myIoc")])

    return start


@pytest.fixture
def ioc(application, start_application):
    return start_application(application)


def build_example(site, name):
    top = outside.copy_example(name, site.folder)
    site.configure(top, modules=f"RTLOOP = {site.module}\n")
    site.make(top, "HOST_OPT=NO", *(STATIC.replace(" ", "").split() if site.is_static else []))
    return top


@pytest.fixture(scope="module")
def user_blocks(site):
    return build_example(site, "userBlock")


def parts_of(ioc):
    return {part for part, (command, sign) in PART_SIGNS.items() if sign in ioc.command(command)}


def assert_that_the_loop_runs(ioc):
    ioc.wait_for("State", "Disabled")
    ioc.put("Enable", 1)
    ioc.wait_for("daq:ai0", pytest.approx(1, abs=1e-6))
    assert "ERROR" not in ioc.output


def files_mapped_by(ioc):
    lines = Path(f"/proc/{ioc.process.pid}/maps").read_text().splitlines()
    return {Path(line.split()[-1]) for line in lines if " /" in line}


def test_a_new_ioc_runs_a_loop_from_what_was_installed(site, ioc):
    assert_that_the_loop_runs(ioc)
    assert parts_of(ioc) == PART_SIGNS.keys()

    libraries = {path.name.split(".")[0]: path for path in files_mapped_by(ioc)}
    if site.is_static:
        assert not libraries.keys() & {"librtloop", "librtloopCore", "libmcoreutils", "libCom", "libdbCore"}
    else:
        assert libraries["librtloop"].parent == libraries["libmcoreutils"].parent == site.module / "lib" / build.ARCH


def test_a_new_ioc_serves_the_pva_groups(ioc):
    def pvget(name):
        command = [build.BASE_BIN / "pvget", "-w", str(TIMEOUT), name]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    ioc.wait_for("Response:Count", lambda count: count > 0)
    measure, block = map(pvget, re.findall(r"^pvget (\S+)", TUTORIAL, re.MULTILINE))
    assert int(re.search(r" Count\b.*?long value (\d+)", measure, re.DOTALL)[1]) > 0
    # QSRV gives the members in no fixed order.
    members = re.search(r"structure kp\s+string (\w \S+)\s+string (\w \S+)", block).groups()
    assert set(members) == {"r MY:ctl:kp_RBV", "w MY:ctl:kp"}
    assert re.search(r"structure ctl\s+string d MY:ctl:PVI\s", pvget("MY:PVI"))


def test_the_linker_has_dropped_nothing_that_registers_itself(ioc, rtloop_ioc):
    in_place = rtloop_ioc("")

    def listed(ioc, command, pattern):
        return set(re.findall(pattern, ioc.command(command), re.MULTILINE)) - {"comedi"}

    for command, pattern in (
        ("help", r"\b(?:loop|mcore|nrm|sampler)[A-Z][A-Za-z]+\b"),
        ("loopHelp", r"^\| `(\w+)`"),
        ("loopProbe", r"^(\w+):"),
    ):
        assert listed(ioc, command, pattern) == listed(in_place, command, pattern) != set()


def test_a_lean_ioc_runs_a_loop_without_the_other_parts(site, application, lean_application, start_application):
    def linked(top):
        program = outside.program(top, "myIoc")
        code = [program, *re.findall(r"/\S+/librtloop\S+", subprocess.check_output(["ldd", program], text=True))]
        symbols = subprocess.check_output([build.binutil("nm"), "-C", "--defined-only", *code], text=True)
        return {
            name for name in ("Runner::", "nrm::", "Sampler::", "LoopTrace::", "TraceInstance::") if name in symbols
        }

    assert linked(lean_application) == {"Runner::"}
    assert len(linked(application)) == 5
    ioc = start_application(lean_application)
    assert_that_the_loop_runs(ioc)
    assert parts_of(ioc) == set()
    assert "dbgl" not in ioc.command("help") and "PVI" not in ioc.output + ioc.command("dbli")
    assert all(f"`{name}`" in ioc.command("loopHelp") for name in ("calc", "records", "receive"))
    assert ("fb" in ioc.command("asynReport").split()) == bool(site.asyn)


def with_part(part, lines):
    return f"myIoc_DBD += {part}.dbd\nmyIoc_LIBS += {PART_LIBRARIES[part]}\n{lines}"


@pytest.mark.parametrize("part", ["rtloopDevices", "rtloopPv", "rtloopCapture", "rtloopFmu", "rtloopTrace"])
def test_a_part_can_be_added_to_a_lean_ioc(site, part, start_application):
    ioc = start_application(new_application(site, site.folder / part, with_part(part, LEAN_MAKEFILE_LINES)))
    assert parts_of(ioc) == {part}


@pytest.mark.parametrize("part", ["rtloopNrmIoc", "rtloopSampler"])
def test_a_part_links_without_loops(site, part, start_application):
    lines = with_part(part, re.sub(r"rtloop(Ioc|Lang)\S* ", "", LEAN_MAKEFILE_LINES))
    ioc = start_application(new_application(site, site.folder / part, lines), SCRIPT.partition("loopCreate")[0])
    assert parts_of(ioc) == {part}
    assert "loopCreate" not in ioc.command("help")


def test_the_examples_link_their_own_nodes_beside_the_built_in_ones(site, user_blocks, rtloop_ioc):
    for top, name, own in (
        (user_blocks, "userIoc", "deadband"),
        (build_example(site, "userDevice"), "deviceIoc", "registers"),
    ):
        preamble = f'dbLoadDatabase("{top}/dbd/{name}.dbd")\n{name}_registerRecordDeviceDriver(pdbbase)\n'
        types = rtloop_ioc("", preamble=preamble, program=[outside.program(top, name)]).command("loopHelp")
        assert all(f"`{each}`" in types for each in (own, "pid", "calc", "gpio", "capture", "nrm"))


def test_a_guardian_covers_a_sites_linked_in_device(site, rtloop_ioc, tmp_path):
    top = site.folder / "userDevice" if (site.folder / "userDevice").exists() else build_example(site, "userDevice")
    board = tmp_path / "uio"
    board.write_bytes(struct.pack("7i", 0x41444331, 8192, 0, 0, 0, 0, 0))

    def expect_code(code):
        wait_until(lambda: struct.unpack("7i", board.read_bytes())[5] == code, f"the output to be {code}")

    options = {"program": [outside.program(top, "deviceIoc")], "environment": {"BOARD": str(board)}}
    ioc = rtloop_ioc(f"cd {top}\n< st.cmd", init=False, preamble="", prefix="FPGA:", **options)
    ioc.put("Enable", 1)
    expect_code(8192)
    ioc.process.kill()
    expect_code(0)


@pytest.mark.parametrize("site", ["shared"], indirect=True)
def test_a_library_linked_with_rtloop_adds_its_blocks_to_a_lean_ioc(user_blocks, lean_application, start_application):
    load = f"dlload {user_blocks}/lib/{build.ARCH}/libuserBlocks.so\nloopCreate"
    add = 'loopAddBlock fb top peak "in=daq.ai0"\nloopLoadRecords'
    ioc = start_application(lean_application, SCRIPT.replace("loopCreate", load).replace("loopLoadRecords", add))
    assert_that_the_loop_runs(ioc)
    ioc.wait_for("top:out", lambda value: value > 0.9)


@pytest.mark.parametrize("site", ["shared"], indirect=True)
def test_each_public_header_compiles_alone(site):
    page = (build.TOP / "docs/reference/compatibility.md").read_text()
    rows = re.findall(r"^\| (`<.*>`) \| (C|C\+\+) \|", page, re.MULTILINE)
    assert rows
    of_base = [f"-I{site.base}/include/{part}" for part in ("", "os/Linux", "compiler/gcc")]
    for headers, language in rows:
        for header in re.findall(r"<(.*?)>", headers):
            flags = ["-xc"] if language == "C" else ["-xc++", "-std=c++17"]
            flags += [f"-I{site.module}/include", *([] if header.startswith("rtloop/") else of_base)]
            command = [build.compiler(), *flags, "-Wall", "-Werror", "-fsyntax-only", "-"]
            result = subprocess.run(
                command, input=f"#include <{header}>\n", capture_output=True, text=True, check=False
            )
            assert result.returncode == 0, result.stderr


def test_switches_leave_parts_out_of_the_build(tmp_path, rtloop_ioc):
    site = Site(tmp_path, False, build.BASE, os.environ["RTLOOP_ASYN"])
    source = tmp_path / "source"
    copy_source_and_objects(source)
    switches = re.findall(r"^\| `(WITH_\w+)` \|", GUIDE, re.MULTILINE)
    site.configure(source, settings="".join(f"{switch} = NO\n" for switch in switches))
    site.make(source, "loopApp/bundle")
    script = "loopCreate" + SCRIPT.partition("loopCreate")[2]
    ioc = rtloop_ioc(
        script, prefix="MY:", program=[outside.program(source, "loopIoc")], environment={"TOP": str(source)}
    )
    assert_that_the_loop_runs(ioc)
    assert parts_of(ioc) == {"rtloopNrmIoc", "rtloopSampler"}
    assert ioc.command("loopProbe").count("not in this IOC") == 3
    shutil.rmtree(source)


def test_the_installed_loop_ioc_finds_its_templates_unaided(site, rtloop_ioc):
    script = """
        loopCreate fb "rate=100Hz enable=1 timeout=1min"
        loopAddIo fb daq sim "ao0=2"
        loopLoadRecords fb $(P)
    """
    ioc = rtloop_ioc(script, program=[outside.program(site.module, "loopIoc")], environment={"TOP": str(site.module)})
    ioc.wait_for("daq:ao0", 2)


def test_all_of_db_and_only_the_headers_under_api_are_installed(site):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "/O." not in str(path)}

    assert files(site.module / "db") == files(build.TOP / "db")
    under_api = {path for api in build.TOP.glob("*App/**/api") for path in files(api)}
    assert Path("rtloop/engine/Block.h") in files(site.module / "include") <= under_api


def test_an_ioc_with_another_base_is_refused(site, tmp_path):
    (tmp_path / "configure").mkdir()
    (tmp_path / "base/configure").mkdir(parents=True)
    (tmp_path / "base/configure/CONFIG_BASE").touch()
    (tmp_path / "configure/RELEASE").write_text(f"RTLOOP = {site.module}\nEPICS_BASE = {tmp_path}/base\n")
    check = ["perl", site.base / "bin" / build.ARCH / "convertRelease.pl", "-T", tmp_path, "checkRelease"]
    result = subprocess.run(check, capture_output=True, text=True, check=False)
    assert result.returncode != 0 and "EPICS_BASE conflicts" in result.stdout + result.stderr
