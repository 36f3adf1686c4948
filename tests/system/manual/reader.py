"""Follows one page, as its reader would."""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rtloop.testing import Ioc
from support import build, command
from support.build import PREAMBLE
from system.manual import pages
from system.manual.pages import Block
from system.manual.shell import CLIENTS, Shell

COMPLAINT = re.compile(r"ERROR|FAIL|not found|not registered|Can't open|syntax error|is undefined")
HOW_TO_EXCUSE = "Run it in tests/system/manual/guides, or say why not, as CONTRIBUTING.md describes"


class Reader:
    def __init__(self, page: Path, rtloop_ioc: Callable[..., Ioc], shell: Shell) -> None:
        self.page = page
        self.shell = shell
        self._rtloop_ioc = rtloop_ioc
        self._ioc: Ioc | None = None
        self._example = ""
        self._python_names: dict[str, Any] = {}
        self._unread = [block for block in pages.blocks(page) if block.language not in pages.NOT_COMMANDS]
        # What stands in for the page's hardware, paths and long waits
        self.replacements: dict[str, str] = {}

    def take(self, part: str) -> str:
        """The first block with this in it that has not been taken. The caller runs it."""
        block = next((block for block in self._unread if part in block.text), None)
        assert block, f"{self.page.name} no longer has a block with {part!r}"
        return self._take(block)

    def _take(self, block: Block) -> str:
        self._unread.remove(block)
        text = block.text
        for old, new in self.replacements.items():
            text = text.replace(old, new)
        return text

    @property
    def ioc(self) -> Ioc:
        """The one started last, or else the demo. Its PVs go by their whole names."""
        return self._ioc or self.start_example("iocLoop")

    def start(self, script: str, **options: Any) -> Ioc:
        """Gives a snippet the lines that every st.cmd has. Any CPU that it names becomes the one for loops."""
        script = re.sub(r"\bcpu=\d+", f"cpu={build.LOOP_CPU}", script)
        options.setdefault("preamble", "on error break\n" + PREAMBLE)
        options["environment"] = {"RTLOOP": str(build.TOP), **options.get("environment", {})}
        return self.start_as_it_is(script, **options)

    def start_example(self, name: str) -> Ioc:
        return self.start_as_it_is(build.example(name))

    def start_as_it_is(self, script: str | Path, **options: Any) -> Ioc:
        if self._ioc:
            self._ioc.close()
        self._ioc = self._rtloop_ioc(script, prefix="", **options)
        assert not COMPLAINT.search(self._ioc.output), self._ioc.output
        self._ioc.command(f"cd {self.shell.folder}")
        return self._ioc

    def type_into_ioc(self, line: str) -> str:
        answer = self.ioc.command(line)
        assert not COMPLAINT.search(answer), answer
        return answer

    def type(self, text: str, excused: bool = False) -> None:
        """Shell lines, and those after `epics>`. With `excused` it passes over programs that cannot run here."""
        is_transcript = False
        for line in text.replace("\\\n", " ").splitlines():
            print(f"{self.page.name}: {line}")
            if line.startswith("epics> "):
                is_transcript = True
                self.type_into_ioc(line.removeprefix("epics> "))
            elif line.startswith("$ ") or not is_transcript:
                for part in line.removeprefix("$ ").split(" && "):
                    assert self._run(part) or excused, f"{self.page.name}: cannot run {part!r}. {HOW_TO_EXCUSE}"

    def _run(self, line: str) -> bool:
        line = re.sub(r"^sudo (?=rtloop tune )", "", line)
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program in CLIENTS:
            self.shell.client(line, self.ioc)
        elif program == "rtloop":
            if "DEMO:" in arguments:
                self.ioc.wait_for("DEMO:Cycles", lambda cycles: cycles > 0)
            self.shell.rtloop(line)
        elif program == "cd" and arguments[0].startswith("iocBoot/"):
            self._example = arguments[0].removeprefix("iocBoot/")
        elif program.endswith("/loopIoc") and arguments == ["st.cmd"] and self._example:
            self.start_example(self._example)
        else:
            return not program
        return True

    def compile(self, text: str, declarations: str) -> None:
        """A fragment of C, as the body of a function, against the installed headers."""
        includes = re.findall(r"^#include .*\n", text, re.MULTILINE)
        body = re.sub(r"^(#include .*|static )", "", text, flags=re.MULTILINE)
        source = "".join(includes) + f"{declarations}\nint main(void) {{\n{body}\n}}\n"
        compiler = next((build.BASE.parent / "bin").glob("*-conda-*-gcc"), None) or shutil.which("gcc")
        folders = [build.TOP / "include", *(build.BASE / "include" / part for part in ("", "os/Linux", "compiler/gcc"))]
        flags = ["-fsyntax-only", "-Wall", "-Werror", *(f"-isystem{folder}" for folder in folders)]
        result = subprocess.run(
            [compiler, *flags, "-xc", "-"], input=source, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stderr

    def run_python(self, text: str) -> str:
        """Goes on from the page's earlier blocks. Returns what it printed."""
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(text, self._python_names)
        return printed.getvalue()

    def run_tests(self, *files: str) -> None:
        """As a site would, with none of this suite's settings."""
        for number, text in enumerate(files):
            (self.shell.folder / f"test_{number}.py").write_text(text)
        expected = sum(text.count("\ndef test_") for text in files)
        assert f" {expected} passed in" in (printed := command.site_tests(self.shell.folder)), printed

    def read_on(self, until: str | None = None) -> None:
        """Runs the blocks that are left, in their order, up to the one with `until` in it."""
        for block in list(self._unread):
            if until and until in block.text:
                return
            if block.note:
                continue
            if block.language == "toml":
                (self.shell.folder / "night.toml").write_text(self._take(block))
                self.shell.rtloop("rtloop campaign night.toml")
            elif block.is_script:
                self.start(self._take(block))
            else:
                assert block.language in ("", "sh"), f"{block}: cannot run {block.language}. {HOW_TO_EXCUSE}"
                self.type(self._take(block))

    def finish(self) -> None:
        """The blocks that are left, and then the clients' lines in the prose, where an IOC here has their PVs."""
        self.read_on()
        for span in pages.spans(self.page):
            if found := re.match(rf"(?:{'|'.join(CLIENTS)}) .*?\b([A-Z]+:)\w", span):
                if found[1] == "DEMO:" and not self._serves("DEMO:"):
                    self.start_example("iocLoop")
                if self._serves(found[1]):
                    self.type(span)

    def _serves(self, prefix: str) -> bool:
        return self._ioc is not None and "DBF_" in self._ioc.command(f"dbgf {prefix}State")
