"""Reads the screens that `rtloop screens` writes, without PyDM or Phoebus."""

import json
import re
from xml.etree import ElementTree

SUFFIXES = {"pydm": ".ui", "phoebus": ".bob"}
WRITERS = {"PyDMLineEdit", "PyDMEnumComboBox", "PyDMPushButton", "textentry", "combo", "action_button"}


def load(path, macros):
    return ElementTree.fromstring(re.sub(r"\$[({](\w+)[)}]", lambda found: macros[found[1]], path.read_text()))


def widgets_of(root):
    return [widget for widget in root.iter("widget") if widget.get("class") != "QWidget"]


def kind_of(widget):
    return widget.get("class") or widget.get("type")


def value_of(widget, name):
    """A property, as text."""
    return widget.findtext(f"property[@name='{name}']/*") or widget.findtext(f".//{name}")


def pvs_of(widget):
    return set(re.findall(r'ca://([^"`&\s]+)', " ".join(widget.itertext())))


def links_of(root):
    for action in root.iterfind(".//action[@type='open_display']"):
        yield action.findtext("file"), {macro.tag: macro.text for macro in action.find("macros")}
    for button in root.iterfind(".//widget[@class='PyDMRelatedDisplayButton']"):
        file, macros = (button.findtext(f"property[@name='{name}']/*/string") for name in ("filenames", "macros"))
        yield file, json.loads(macros)


def visit(path, macros, seen):
    """Adds the PVs of a screen, and of those that it opens, to `seen`: for each, whether a widget writes it."""
    visits = seen.setdefault("visits", set())
    if (key := (path.name, *sorted(macros.items()))) in visits:
        return seen
    visits.add(key)
    seen.setdefault("files", set()).add(path.name)
    root = load(path, macros)
    for widget in widgets_of(root):
        seen.setdefault("pvs", set()).update((pv, kind_of(widget) in WRITERS) for pv in pvs_of(widget))
    for file, more in links_of(root):
        visit(path.with_name(file), macros | more, seen)
    return seen
