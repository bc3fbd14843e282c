"""The settings that all samplers share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Engine


@dataclass(frozen=True, repr=False)
class Sampler(Engine):
    """An engine that estimates by random draws, and gives a `SampledPosterior`."""

    samples: int = setting(10_000, "The draws to keep, of all chains together.", at_least=1)
    seed: int | None = setting(None, "The same seed gives the same draws.", at_least=0)
    memory: float = setting(
        1.28e8, "Bytes for the draws themselves; beyond that they are thinned.", above=0
    )

    def for_teaching(self) -> Self:
        return replace(self, seed=0) if self.seed is None else self

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
