"""Each page is followed from top to bottom, with its function from guides/ if it has one."""

import importlib
import pkgutil

import pytest

from system.manual import guides, pages
from system.manual.guide import GUIDES
from system.manual.reader import Reader
from system.manual.shell import Shell

for module in pkgutil.iter_modules(guides.__path__, f"{guides.__name__}."):
    pytest.register_assert_rewrite(module.name)
    importlib.import_module(module.name)

# Without real-time scheduling, a sweep on a busy host is too noisy to give a margin.
MARKS = {
    "measure-frequency-response.md": pytest.mark.alone,
    "measure-and-tune-a-loop.md": [pytest.mark.alone, pytest.mark.timing],
    "measure-and-invert-a-response-matrix.md": pytest.mark.timing,
}


@pytest.mark.parametrize("page", [pytest.param(p, id=p.name, marks=MARKS.get(p.name, ())) for p in pages.PAGES])
def test_page(page, rtloop_ioc, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    reader = Reader(page, rtloop_ioc, Shell(tmp_path / "home", monkeypatch))
    GUIDES.get(page.name, lambda _: None)(reader)
    reader.finish()
