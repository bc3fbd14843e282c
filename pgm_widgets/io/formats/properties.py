"""The free-text properties that BIF and XMLBIF attach to a network or a variable."""

import re

from pgm_widgets.io.formats.contents import Contents
from pgm_widgets.io.formats.draft import NETWORK, Draft
from pgm_widgets.io.formats.source import quoted, unquoted

_PROPERTY = re.compile(r"([^\s=]*)\s*=?\s*(.*)", re.DOTALL)
_TITLES = ("label", "title")
_COMMENTS = ("comment", "description", "detailed")
# What a program notes about itself or its window, or what the states already say.
_INCIDENTAL = ("", "software", "displaysize", "fast")


def split_property(text: str) -> tuple[str, str]:
    """
    >>> split_property('"position = (1, 2)"'), split_property('Label = "X ray"')
    (('position', '(1, 2)'), ('label', 'X ray'))
    """
    key, value = _PROPERTY.findall(unquoted(text.strip()).strip())[0]
    return key.lower(), unquoted(value)


def read_property(draft: Draft, name: str, text: str) -> None:
    key, value = split_property(text)
    if key == "position" and name != NETWORK:
        draft.place(name, value)
    elif key in _TITLES:
        draft.titles[name] = value
    elif key in _COMMENTS:
        draft.comments[name] = value
    elif key == "observed" and value in draft.states.get(name, ()):
        draft.evidence[name] = value
    elif key not in _INCIDENTAL:
        draft.leave_out(f"the property {key[:40]!r}")


def write_properties(contents: Contents, name: str) -> list[str]:
    meta = contents.model.meta
    if name == NETWORK:
        return [f"comment = {quoted(meta.comment)}"] if meta.comment else []
    properties = []
    if name in meta.positions:
        x, y = meta.positions[name]
        properties.append(f"position = ({round(x)}, {round(y)})")
    for key, texts in ("label", meta.titles), ("comment", meta.comments):
        if name in texts:
            properties.append(f"{key} = {quoted(texts[name])}")
    if isinstance(finding := contents.evidence.get(name), str):
        properties.append(f"observed {quoted(finding)}")
    return properties
