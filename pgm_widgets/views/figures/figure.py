"""The plotly figure that `plot` gives. Importing this imports plotly."""

from typing import Any

import plotly.graph_objects as go
import plotly.io
from IPython.display import display

from pgm_widgets.views.blocks import Plot
from pgm_widgets.views.outputs import picture_output, signed
from pgm_widgets.views.pixels import small_png
from pgm_widgets.views.plot_svg import plot_svg

_WIDTH, _HEIGHT = 760, 360


class Figure(go.Figure):
    """Its output holds a PNG too, for readers that have no plotly: exports, GitHub and LaTeX."""

    def show(self, *args: Any, **kwargs: Any) -> None:
        if args or kwargs or not _renders_in_notebook():
            super().show(*args, **kwargs)
            return
        svg = plot_svg(Plot(self, self.layout.height or _HEIGHT), self.layout.width or _WIDTH)
        still, metadata = picture_output(svg, signed(small_png(svg), "figure")) if svg else ({}, {})
        display(self._repr_mimebundle_() | still, metadata=metadata, raw=True)

    def _ipython_display_(self) -> None:
        if _renders_in_notebook():
            self.show()
        else:
            super()._ipython_display_()


def _renders_in_notebook() -> bool:
    """Whether plotly would send its JSON alone, as it does in Jupyter unless told otherwise."""
    return plotly.io.renderers.default in ("plotly_mimetype", "jupyterlab", "vscode")
