"""What a sampler adds to the widget: its tabs, its accuracy, and its current sample."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pgm_widgets.core.results import named_states
from pgm_widgets.inference.sampling.sampler import Sampler
from pgm_widgets.views.blocks import Block, Button, Select, Tab, Text
from pgm_widgets.views.scene import Marks
from pgm_widgets.widgets.feature import Feature

if TYPE_CHECKING:
    from pgm_widgets.inference.sampling.results import SampledPosterior

_LONGEST_MENU = 300


class Sampling(Feature):
    order = 5
    # Whether to show the current sample; None shows it until the run has ended.
    shows_sample: bool | None = None
    _watched: str | None = None

    @property
    def _post(self) -> "SampledPosterior | None":
        sampling = isinstance(self.widget.engine, Sampler)
        return self.widget.posterior if sampling else None

    @property
    def _sample_is_shown(self) -> bool:
        unfinished = self.widget.runner.state in ("running", "paused")
        return unfinished if self.shows_sample is None else self.shows_sample

    def marks(self) -> Marks | None:
        post, runner = self._post, self.widget.runner
        if post is None or not self._sample_is_shown:
            return None
        if runner.state == "paused" and hasattr(runner.last_step, "states"):
            return Marks(states=runner.last_step.states)  # type: ignore[union-attr]
        first_chain = post.trace.codes[:, :: post.trace.chains]
        if not first_chain.size:
            return None
        return Marks(states=named_states(post.domain, first_chain[:, -1].astype(np.int64)))

    def controls(self) -> Sequence[Block]:
        if not isinstance(self.widget.engine, Sampler):
            return ()
        shown = self._sample_is_shown
        toggle = partial(setattr, self, "shows_sample", not shown)
        return [Button("Sample", toggle, pressed=shown, help="Show the latest draw on the model")]

    def status(self) -> Sequence[Block]:
        post = self._post
        if post is None or not post.samples:
            return ()
        help = "The effective sample size: as many independent draws would be as accurate"
        return [Text(f"ESS {post.ess:,.0f} of {post.samples:,}", help=help)]

    def tabs(self) -> Sequence[Tab]:
        if not isinstance(self.widget.engine, Sampler):
            return ()
        from pgm_widgets.views.sampling import pages

        titled = pages(self.widget.engine).items()
        return [Tab(title, partial(self._page, describe)) for title, describe in titled]

    def _page(self, describe: Callable[..., Sequence[Block]]) -> Sequence[Block]:
        post = self._post
        if post is None or not post.trace.codes.size:
            return [Text("The charts begin with the first draws.", "muted")]
        free = np.flatnonzero(post.target.free[: len(post.domain)])
        if not len(free):
            return [Text("The evidence leaves nothing to draw.", "muted")]
        variable = self._variable(post, int(free[0]))
        names = [post.variables[index] for index in free[:_LONGEST_MENU]]
        options = names if variable in names else [variable, *names]
        menu = Select("Variable", variable, options, self._watch, help="Or select it on the canvas")
        return describe(post, variable, self.widget.exact_posterior(), menu)

    def _watch(self, variable: str) -> None:
        self.widget.selection = (variable,)

    def _variable(self, post: "SampledPosterior", first_free: int) -> str:
        """The last unobserved variable selected; else the one that the chains most disagree on."""
        for name in (self.widget.selected, self._watched):
            if name in post.domain.indices and post.target.free[post.domain.index(name)]:
                self._watched = str(name)
                return self._watched
        if self.widget.runner.state == "done" and (post.r_hat or 1) > 1 and not post.converged:
            return post.worst_variable
        return post.variables[first_free]
