"""The answers for many sequences."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar, overload

import numpy as np

from pgm_widgets.core.errors import UnknownName
from pgm_widgets.core.lazy import pd
from pgm_widgets.inference.temporal.evidence import SEQUENCE
from pgm_widgets.models.base import counted

Answer = TypeVar("Answer")


class Answers(Sequence[Answer], Generic[Answer]):
    """The answers for many sequences, in their order. `names` has what a table calls them."""

    def __init__(self, count: int, answer: Callable[[int], Answer], names: Any = None) -> None:
        self._numbers, self._answer = range(count), answer
        self.names = self._numbers if names is None else names

    @overload
    def __getitem__(self, index: int) -> Answer: ...
    @overload
    def __getitem__(self, index: slice) -> list[Answer]: ...
    def __getitem__(self, index: int | slice) -> Answer | list[Answer]:
        if isinstance(index, str):
            raise UnknownName(
                f"There is an answer for each of {counted(len(self), 'sequence')}. Take one by "
                f"its position, as in answers[0][{index!r}], or all with answers.to_frame()."
            )
        if isinstance(index, slice):
            return list(map(self._answer, self._numbers[index]))
        return self._answer(self._numbers[index])

    def __len__(self) -> int:
        return len(self._numbers)

    @cached_property
    def log_z(self) -> float | None:
        """The log probability of all the sequences together."""
        each = [getattr(answer, "log_z", None) for answer in self]
        return None if None in each else float(np.sum(np.array(each)))

    def to_frame(self, variables: Sequence[str] | None = None, predict: int = 0) -> "pd.DataFrame":
        """The answers' frames, one below another, under the names of their sequences."""
        asked = (variables, predict) if variables or predict else ()
        frames = [answer.to_frame(*asked) for answer in self]  # type: ignore[attr-defined]
        return pd.concat(frames, keys=self.names, names=getattr(self.names, "names", [SEQUENCE]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (len(self), list(self).__getitem__, self.names)

    def __repr__(self) -> str:
        return f"<Answers for {counted(len(self), 'sequence')}>"
