"""The pieces from which a card's toolbar, banners and panel are described. All text is plain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

# Where in the toolbar a control stands. A "mode" is a button that switches a feature on and off,
# of which one is on at a time. A "view" is a button too, and becomes an item of the View menu.
# "question" is for what is asked, beside the answer's badge.
Group = Literal["mode", "run", "view", "file", "question"]


@dataclass(frozen=True)
class Block:
    """Something that the page knows how to paint."""


@dataclass(frozen=True)
class Text(Block):
    text: str
    style: Literal["plain", "heading", "muted", "code", "error"] = "plain"
    help: str = ""


@dataclass(frozen=True)
class Formula(Block):
    tex: str


@dataclass(frozen=True)
class Table(Block):
    """Its first `labels` columns head the rows, and `lit` holds the numbers of rows to light."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    labels: int = 1
    lit: Sequence[int] = ()


def cell_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:z.6g}".replace("inf", "∞")
    return "" if value is None else str(value)


@dataclass(frozen=True)
class Plot(Block):
    """A plotly `Figure`, or its "data" and "layout" as a dict, which is much quicker to make."""

    figure: Any
    height: int = 240
    on_click: Callable[[dict[str, Any]], object] | None = None

    def parts(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """The traces and the layout, without a template: the page follows Lab's theme."""
        if isinstance(self.figure, dict):
            return list(self.figure.get("data", ())), dict(self.figure.get("layout", {}))
        layout = self.figure.layout.to_plotly_json()
        layout.pop("template", None)
        return [trace.to_plotly_json() for trace in self.figure.data], layout


@dataclass(frozen=True)
class Custom(Block):
    """A component of a front-end extension.

    A picture of the card shows `svg` in its place, or in the panel, the blocks of `still`.
    """

    type: str
    data: Any
    svg: str = ""
    still: Sequence[Block] = ()


@dataclass(frozen=True)
class Row(Block):
    blocks: Sequence[Block]
    group: Group = field(default="run", kw_only=True)


@dataclass(frozen=True)
class Listing(Block):
    """The first `most` of `count` things, with a note and a button for more where it is cut.

    `build` is given how many to show. `noun` is their plural, and tells a tab's listings apart.
    """

    count: int
    most: int
    noun: str
    build: Callable[[int], Sequence[Block]]


@dataclass(frozen=True)
class Control(Block):
    """With an icon, or in the toolbar, `label` may be read out and not shown."""

    label: str
    help: str = field(default="", kw_only=True)
    disabled: bool = field(default=False, kw_only=True)
    group: Group = field(default="run", kw_only=True)


@dataclass(frozen=True)
class Popup(Control):
    """A button that opens a small dialog, or a menu where all its blocks are buttons."""

    blocks: Sequence[Block]
    icon: str = ""


@dataclass(frozen=True)
class Button(Control):
    on_click: Callable[[], object]
    icon: str = ""
    pressed: bool | None = None
    primary: bool = False
    # Whether its label is a result, which a picture of the card must keep.
    is_result: bool = False


@dataclass(frozen=True)
class Option:
    value: str
    label: str = ""
    disabled: bool = False
    help: str = ""


@dataclass(frozen=True)
class Select(Control):
    value: str | None
    options: Sequence[str | Option]
    on_change: Callable[[str], object]


@dataclass(frozen=True)
class Number(Control):
    value: float
    on_change: Callable[[Any], object]
    low: float | None = None
    high: float | None = None
    step: float | None = None
    slider: bool = False


@dataclass(frozen=True)
class Toggle(Control):
    value: bool
    on_change: Callable[[bool], object]


@dataclass(frozen=True)
class Entry(Control):
    value: str
    on_change: Callable[[str], object]
    placeholder: str = ""
    # For text that makes something, such as a name. Other text is also sent on leaving the box.
    needs_enter: bool = False


@dataclass(frozen=True)
class Upload(Control):
    on_file: Callable[[str, bytes], object]
    accept: str = ""


@dataclass(frozen=True)
class Tab:
    """A page of the panel, built only while it is open."""

    title: str
    build: Callable[[], Sequence[Block]]
    # It takes no time to build, and so reaches the page together with the canvas.
    is_quick: bool = False


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Literal["neutral", "good", "warning", "error", "busy"] = "neutral"
    help: str = ""


Tone = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class Banner:
    text: str
    tone: Tone = "info"
    actions: Sequence[Block] = ()
