"""Painting evidence on a grid's heat map."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pgm_widgets.core.evidence import without
from pgm_widgets.views.blocks import Block, Button, Number, Select, Text
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.scene import Bars
from pgm_widgets.widgets.shell.findings import toggled
from pgm_widgets.widgets.shell.part import Click
from pgm_widgets.widgets.show.card import Feature

_WIDEST_BRUSH = 41


class Painting(Feature):
    state: str | None = None
    width: int | None = None
    erasing = shows_input = False

    @property
    def _scene(self) -> object:
        return self.widget.current_scene if self.widget.model.is_grid else None

    def bars(self) -> Bars | None:
        grid = self._scene if self.shows_input else None
        return grid.input if isinstance(grid, GridScene) else None

    def tools(self) -> Sequence[Block]:
        grid = self._scene
        if not isinstance(grid, GridScene):
            return ()
        widest = min(max(grid.rows, grid.columns), _WIDEST_BRUSH)
        resize = partial(setattr, self, "width")
        erase = partial(setattr, self, "erasing", not self.erasing)
        show_input = partial(setattr, self, "shows_input", not self.shows_input)
        unanswered = self.widget.last_answer is None
        return [
            Select("Paint", self._state(grid), grid.states, self._choose),
            Number("Brush", self._width(grid), resize, 1, widest, 2, slider=True),
            Button("Erase", erase, pressed=self.erasing),
            Button(
                "Input",
                show_input,
                pressed=self.shows_input or unanswered,
                disabled=unanswered,
                help="Show what each cell believes alone",
            ),
            Text("Drag to paint evidence; hold Shift to erase.", "muted"),
        ]

    def clicked(self, click: Click) -> bool:
        widget, grid = self.widget, self._scene
        if not isinstance(grid, GridScene) or click.node is None or click.state is not None:
            return False
        widget.selection = (click.node,)
        if click.shift or self.erasing or self._width(grid) > 1:
            self.gesture_paint(grid.cells([click.node]), click.shift)
        else:
            observe = Click(click.node, self._state(grid))
            widget.history.ask(
                "painting", {"evidence": toggled(widget.evidence, grid.states, observe)}
            )
        return True

    def gesture_paint(
        self, cells: Sequence[int], shift: bool = False, stroke: float | None = None
    ) -> None:
        widget, grid = self.widget, self.widget.current_scene
        if not isinstance(grid, GridScene):
            return
        names = [grid.domain.names[cell] for cell in _brushed(grid, cells, self._width(grid))]
        if shift or self.erasing:
            evidence = without(widget.evidence, *names)
        else:
            evidence = widget.evidence | dict.fromkeys(names, self._state(grid))
        widget.history.ask("painting", {"evidence": evidence}, stroke)

    def _state(self, grid: GridScene) -> str:
        return self.state if self.state in grid.states else grid.states[-1]

    def _width(self, grid: GridScene) -> int:
        return int(self.width or 1 + 2 * (min(grid.rows, grid.columns) // 64))

    def _choose(self, state: str) -> None:
        self.state, self.erasing = state, False


def _brushed(grid: GridScene, cells: Sequence[int], width: int) -> list[int]:
    """The cells under a round brush that passes over `cells`."""
    reach = np.arange(-(width // 2), width // 2 + 1)
    down, across = (offsets.ravel() for offsets in np.meshgrid(reach, reach))
    round_ = np.hypot(down, across) <= width / 2
    rows, columns = np.divmod(np.array(cells, np.int64)[:, None], grid.columns)
    rows, columns = rows + down[round_], columns + across[round_]
    inside = (rows >= 0) & (rows < grid.rows) & (columns >= 0) & (columns < grid.columns)
    return np.unique((rows * grid.columns + columns)[inside]).tolist()
