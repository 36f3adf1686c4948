"""`make check-install`: installs the module, deletes its source, and makes a new IOC of it as the tutorial says."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import build, outside

TUTORIAL = (build.TOP / "docs/tutorial.md").read_text().partition("## Add it to your IOC")[2]
MAKEFILE_LINES, ASYN_MAKEFILE_LINES = re.findall(r"```make\n(myIoc_.*?)```", TUTORIAL, re.DOTALL)
(SCRIPT,) = re.findall(r"```\w*\n(on error break\n< envPaths\n.*?)```", TUTORIAL, re.DOTALL)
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

    def make(self, top):
        # conda-forge's static Base comes without a compiler.
        compiler = [] if self.base == build.BASE else [f"BUILD_PREFIX={build.BASE.parent}"]
        outside.make(top, f"-j{len(build.CPUS)}", *compiler)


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


@pytest.fixture(scope="module")
def application(site):
    top = site.folder / "myIoc"
    top.mkdir()
    make_base_app = ["perl", site.base / "bin" / build.ARCH / "makeBaseApp.pl", "-u", "tester", "-t", "ioc"]
    for arguments in (["myIoc"], ["-i", "-a", build.ARCH, "-p", "myIoc", "myIoc"]):
        subprocess.run([*make_base_app, *arguments], cwd=top, stdin=subprocess.DEVNULL, check=True)
    site.configure(top, modules=f"RTLOOP = {site.module}\n")
    makefile = top / "myIocApp/src/Makefile"
    last = "myIoc_LIBS += $(EPICS_BASE_IOC_LIBS)"
    added = (ASYN_MAKEFILE_LINES if site.asyn else "") + MAKEFILE_LINES
    makefile.write_text(makefile.read_text().replace(last, added + last))
    site.make(top)
    return top


@pytest.fixture
def ioc(application, start_ioc):
    script = SCRIPT.replace("< envPaths", f"< {application}/iocBoot/iocmyIoc/envPaths")
    return start_ioc(script, preamble="", prefix="MY:", program=[outside.program(application, "myIoc")])


def files_mapped_by(ioc):
    lines = Path(f"/proc/{ioc.process.pid}/maps").read_text().splitlines()
    return {Path(line.split()[-1]) for line in lines if " /" in line}


def test_a_new_ioc_runs_a_loop_from_what_was_installed(site, ioc):
    ioc.wait_for("State", "Disabled")
    ioc.put("Enable", 1)
    ioc.wait_for("daq:ai0", pytest.approx(1, abs=1e-6))
    assert "ERROR" not in ioc.output

    libraries = {path.name.split(".")[0]: path for path in files_mapped_by(ioc)}
    if site.is_static:
        assert not libraries.keys() & {"librtloop", "libmcoreutils", "libCom", "libdbCore"}
    else:
        assert libraries["librtloop"].parent == libraries["libmcoreutils"].parent == site.module / "lib" / build.ARCH


def test_the_linker_has_dropped_nothing_that_registers_itself(ioc, start_ioc):
    in_place = start_ioc("")

    def listed(ioc, command, pattern):
        return set(re.findall(pattern, ioc.command(command), re.MULTILINE)) - {"comedi"}

    for command, pattern in (
        ("help", r"\b(?:loop|mcore|nrm|sampler)[A-Z][A-Za-z]+\b"),
        ("loopHelp", r"^\| `(\w+)`"),
        ("loopProbe", r"^(\w+):"),
    ):
        assert listed(ioc, command, pattern) == listed(in_place, command, pattern) != set()


def test_the_installed_loop_ioc_finds_its_templates_unaided(site, start_ioc):
    script = """
        loopCreate fb "rate=100Hz enable=1 timeout=1min"
        loopAddIo fb daq sim "ao0=2"
        loopLoadRecords fb $(P)
    """
    ioc = start_ioc(script, program=[outside.program(site.module, "loopIoc")], environment={"TOP": str(site.module)})
    ioc.wait_for("daq:ao0", 2)


def test_all_of_db_and_every_header_is_installed(site):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "/O." not in str(path)}

    assert files(site.module / "db") == files(build.TOP / "db")
    assert Path("rtloop/engine/Block.h") in files(site.module / "include") <= files(build.TOP / "include")


def test_an_ioc_with_another_base_is_refused(site, tmp_path):
    (tmp_path / "configure").mkdir()
    (tmp_path / "base/configure").mkdir(parents=True)
    (tmp_path / "base/configure/CONFIG_BASE").touch()
    (tmp_path / "configure/RELEASE").write_text(f"RTLOOP = {site.module}\nEPICS_BASE = {tmp_path}/base\n")
    check = ["perl", site.base / "bin" / build.ARCH / "convertRelease.pl", "-T", tmp_path, "checkRelease"]
    result = subprocess.run(check, capture_output=True, text=True, check=False)
    assert result.returncode != 0 and "EPICS_BASE conflicts" in result.stdout + result.stderr
