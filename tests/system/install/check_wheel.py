"""`make check-install`: the Python package as pip installs it, in new virtual environments that know no Base."""

import functools
import os
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import build, command, outside

# Every block whose arithmetic has a vector form, on enough channels to use it
WIDE_LOOP = """{
  version: 1, name: "wide", rate: "1kHz",
  devices: {daq: {type: "sim", inputs: 19, outputs: 19, plant: "lowpass", ao: "shape.out"}},
  blocks: {
    ctl: {type: "pid", in: "daq.ai", setpoint: 0.7, kp: 0.3, ki: 37},
    calm: {type: "lowpass", in: "ctl.out", frequency: "90Hz"},
    shape: {type: "calc", a: "calm.out", expr: "A + 0.1 * A * A + 0.01 * SQRT(ABS(A)) * SIN(A)"},
  },
}"""
RUN_WIDE_LOOP = """
import hashlib, rtloop
loop = rtloop.Loop.load("wide.json5")
loop.enable()
inputs = loop.simulate("1s", record=["daq.ai"])["daq.ai"]
print(f"{inputs[-1, -1]:.3f}", hashlib.sha256(inputs.tobytes()).hexdigest())
"""
MACHINE = """{
  version: 1, name: "machine", prefix: "$(P)", rate: "1kHz",
  devices: {
    adc: {type: "comedi", device: "comedi0", aiChannels: "0-1"},
    dac: {type: "daqmx", device: "Dev1", aoChannels: 0, ao0: "ctl.out", "ao0.min": -5, "ao0.max": 5},
    pins: {type: "gpio", chip: "gpiochip0", diLines: 3},
    net: {type: "nrm", network: "ring", read: "0x100"},
  },
  blocks: {
    ctl: {type: "pid", in: "adc.ai0", setpoint: "net.in0", kp: 2},
    chain: {type: "records", in: "pins.di0"},
    log: {type: "capture", signals: "adc.ai,chain.out"},
  },
}"""
RUN_SITE_NODES = """
import sys, epics, rtloop
if sys.argv[1] == "client first":
    epics.ca.initialize_libca()
print(*sorted(name for library in sys.argv[2:] for name in rtloop.load_library(library)))
blocks = {
    "calm": "deadband in=fpga.ai0 centre=0.5",
    "iron": "cubic in=calm.out cubic=0.5 range=3",
    "half": "calc a=iron.out expr=A/2",
}
loop = rtloop.Loop.build("rate=1kHz", devices={"fpga": "registers file=/dev/uio0"}, blocks=blocks)
loop.step({"fpga.ai0": 2.5})
print(loop["half.out"], epics.caget("DEMO:State", as_string=True))
"""


@dataclass
class Console:
    """A folder with a virtual environment, and a user who has only the system's programs."""

    folder: Path
    python: str

    def __post_init__(self):
        self.run(self.python, "-m", "venv", "venv")

    def attempt(self, *words, **variables):
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYEPICS", "RTLOOP", "MAKE"))}
        environment |= {"PATH": f"{self.folder}/venv/bin:{os.defpath}", "PIP_NO_COMPILE": "0", **variables}
        return subprocess.run(words, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=1800)

    def run(self, *words, **variables):
        result = self.attempt(*words, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """With what make has built for the tests among the sources, as in a user's tree."""
    top = tmp_path_factory.mktemp("source")
    for part in ("configure", "loopApp", "mcoreApp", "nrmApp", "tools"):
        shutil.copytree(build.TOP / part, top / part, ignore=shutil.ignore_patterns("O.*", "__pycache__"))
    for name in (".gitignore", "LICENSE"):
        shutil.copy(build.TOP / name, top)
    return top


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    builder = Console(tmp_path_factory.mktemp("builder"), sys.executable)
    builder.run("pip", "wheel", "--no-deps", source / "tools")
    (wheel,) = builder.folder.glob("rtloop-*.whl")
    return wheel


@pytest.fixture(scope="module", params=["wheel", "git"])
def console(request, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    if request.param == "wheel":
        console = Console(folder, sys.executable)
        console.run("pip", "install", f"{request.getfixturevalue('wheel')}[bluesky,excel,fmu,sdds]", "pytest")
    else:
        # The system's own Python has an older C++ library than the module was built with.
        console = Console(folder, "python3")
        git = [
            "git",
            "--git-dir=origin",
            f"--work-tree={source}",
            "-c",
            "user.name=CI",
            "-c",
            "user.email=ci@localhost",
        ]
        console.run("git", "init", "--bare", "origin")
        console.run(*git, "add", "--all")
        console.run(*git, "commit", "--message=The tree under test")
        # Without optimisation, the second build takes less than half as long, and must still give the same bits.
        url = f"git+file://{folder}/origin#subdirectory=tools"
        console.run("pip", "install", url, "pytest", "openpyxl", "xlrd", "pysdds", SKBUILD_CMAKE_BUILD_TYPE="None")
    (folder / "wide.json5").write_text(WIDE_LOOP)
    yield console
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def site_libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    tops = [outside.build_example(name, folder) for name in ("userBlock", "userDevice")]
    return [next(top.glob("lib/*/libuser*.so")) for top in tops]


def python_files(package):
    return {str(path.relative_to(package.parent)) for path in package.rglob("*.*") if path.suffix != ".so"}


def test_the_wheel_has_the_whole_package_and_nothing_that_make_built(source, wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if re.match("rtloop/(?!lib/|include/).*[^/]$", name)}
    assert names == python_files(source / "tools/rtloop")


def test_an_sdist_finds_its_sources_and_names_a_missing_compiler(source, tmp_path):
    builder = Console(tmp_path, sys.executable)
    builder.run("pip", "install", "build")
    builder.run("python", "-m", "build", "--sdist", "--outdir=.", source / "tools")
    (sdist,) = tmp_path.glob("rtloop-*.tar.gz")
    packed = set(builder.run("tar", "-tf", sdist).split())
    for part in ("loopApp", "nrmApp", "configure/LAYERS"):
        files = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
        assert {f"{sdist.name[:-7]}/module/{file}" for file in files if file.is_relative_to(part)} <= packed
    failed = builder.attempt("pip", "wheel", "--no-deps", sdist, CXX="false")
    assert "needs a C++17 compiler" in failed.stdout + failed.stderr


def test_without_the_core_the_other_commands_still_start(source, tmp_path):
    builder = Console(tmp_path, sys.executable)
    builder.run("pip", "wheel", "--no-deps", source / "tools", SKBUILD_WHEEL_CMAKE="false", CXX="false")
    (wheel,) = tmp_path.glob("rtloop-*-py3-none-any.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "package")
    (tmp_path / "wide.json5").write_text(WIDE_LOOP)
    options = {"env": {**os.environ, "PYTHONPATH": str(tmp_path / "package")}, "cwd": tmp_path}
    assert "bode" in command.rtloop("--help", **options).stdout
    assert "needs rtloop's compiled core" in command.rtloop("check", "wide.json5", **options).stderr


def test_every_module_imports(console, source, request):
    """Some are imported only by the subcommand that needs them."""
    files = python_files(source / "tools/rtloop")
    modules = [name[:-3].replace("/", ".") for name in files if name.endswith(".py") and "__" not in name]
    # Only the wheel was installed with that extra.
    if request.node.callspec.params["console"] == "git":
        modules.remove("rtloop.ophyd")
        assert "rtloop[bluesky]" in console.attempt("python", "-c", "import rtloop.ophyd").stderr
    console.run("python", "-c", f"import {', '.join(modules)}")


def test_it_has_the_types_of_loop_ioc_with_the_same_options(console, rtloop_ioc):
    in_ioc = set(re.findall(r"^\| `(\w+)`", rtloop_ioc("").command("loopHelp"), re.MULTILINE))
    names = console.run("python", "-c", "from rtloop import _core; print(*_core.type_names())").split()
    # Only the IOC can be built without it.
    assert names == sorted(in_ioc | {"comedi"})
    assert console.run("rtloop", "schema") == command.rtloop("schema").stdout


def test_it_checks_and_draws_a_loop_whose_drivers_it_lacks(console):
    (console.folder / "machine.json5").write_text(MACHINE)
    assert "0 errors" in console.run("rtloop", "check", "machine.json5", "P=X:")
    console.run("rtloop", "graph", "machine.json5", "P=X:", "-o", "machine.svg")
    assert all(name in (console.folder / "machine.svg").read_text() for name in ("<svg", "comedi", "nrm", "records"))

    (console.folder / "wrong.json5").write_text(MACHINE.replace("aiChannels:", "aiChanels:"))
    refused = console.attempt("rtloop", "check", "wrong.json5", "P=X:")
    assert refused.returncode == 2 and "aiChannels" in refused.stdout


def test_a_simulation_has_the_bits_of_the_modules_own_build(console):
    run = functools.partial(subprocess.check_output, cwd=console.folder, env=command.environment(), text=True)
    printed = console.run("python", "-c", RUN_WIDE_LOOP)
    assert printed.startswith("0.700 ")
    assert printed == run([sys.executable, "-c", RUN_WIDE_LOOP])


def test_it_linearizes(console):
    script = """import rtloop
devices = {"daq": "sim inputs=1 outputs=1 ao0=ctl.out"}
loop = rtloop.Loop.build("rate=1kHz", devices=devices, blocks={"ctl": "pid in=daq.ai0 kp=2"})
loop.enable()
loop.simulate("10ms")
print(loop.linearize().dcgain())"""
    assert float(console.run("python", "-c", script)) == pytest.approx(-2)


@pytest.mark.parametrize("order", ["client first", "libraries first"])
def test_a_sites_libraries_run_with_their_own_base_beside_the_wheels(console, site_libraries, rtloop_ioc, order):
    rtloop_ioc(build.example("iocLoop"), prefix="DEMO:").wait_for("State", "Running")
    printed = console.run("python", "-c", RUN_SITE_NODES, order, *site_libraries)
    assert printed == f"cubic deadband peak registers\n{(2 + 0.5 * 2**3) / 2} Running\n"


def test_a_block_compiles_with_the_wheels_own_headers(console):
    shutil.copy(build.TOP / "examples/userBlock/userApp/CubicBlock.cpp", console.folder)
    page = (build.TOP / "docs/how-to/write-a-block.md").read_text()
    (lines,) = re.findall(r"check_wheel.py -->\n```sh\n(.*?)```", page, re.DOTALL)
    (console.folder / "fb.json5").write_text(re.sub(r'"calc".*', '"cubic", in: "calm.out"},', WIDE_LOOP))
    assert "0 errors" in console.run("sh", "-ec", lines)


def test_a_sites_tests_get_an_ioc_from_the_plugin(console):
    site = outside.copy_example("site", console.folder)
    assert re.search(r"=+ \d+ passed in", console.run("pytest", site, RTLOOP=str(build.TOP)))


def test_the_command_runs_against_an_ioc(console, rtloop_ioc):
    ioc = rtloop_ioc(build.example("iocLoop"), prefix="DEMO:")
    ioc.wait_for("Response:Count", lambda count: count > 0)
    assert "Response" in console.run("rtloop", "top", "DEMO:", "--once")
    console.run("rtloop", "plot", "DEMO:", "-o", "latency.png")
    assert (console.folder / "latency.png").read_bytes().startswith(b"\x89PNG")

    sdds = "SDDS1\n&column name=x, type=double, &end\n&data mode=ascii, &end\n1\n0.5\n"
    (console.folder / "a.sdds").write_text(sdds)
    console.run("rtloop", "import", "a.sdds", "-o", "a.csv")
    assert (console.folder / "a.csv").read_text().endswith('"x"\n0.5\n')
