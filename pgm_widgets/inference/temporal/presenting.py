"""The labels, notes and columns with which answers over time are shown."""

from collections.abc import Sequence
from typing import Any

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import listing
from pgm_widgets.core.lazy import pd
from pgm_widgets.inference.temporal.evidence import STEP, Observations
from pgm_widgets.inference.temporal.times import is_dated

SHOWN_STEPS = 12


def step_index(observations: Observations, ahead: int = 0) -> Any:
    """The labels that the evidence had, and `ahead` more; or else the steps' numbers."""
    times, first = observations.times_through(ahead), observations.first_step
    numbers = pd.RangeIndex(first, first + observations.steps + ahead, name=STEP)
    return numbers if times is None or (times.name is None and times.equals(numbers)) else times


def notes(note: str, observations: Observations) -> list[str]:
    """The engine's `note`, how a file was read, and which columns were passed over."""
    times = observations.times
    dates = times[[0, -1]].astype(str) if times is not None and is_dated(times) else []
    lines = [" to ".join(dict.fromkeys(dates)), note, *observations.remarks]
    lines += [str(report) for report in observations.columns if report.role == "file"]
    if unused := [report.name for report in observations.columns if report.role == "unused"]:
        lines.append(f"Columns not used: {listing(unused)}.")
    return list(filter(None, lines))


def labelled(states: Sequence[str], beliefs: Any, parts: Sequence[str] = ()) -> dict[str, Floats]:
    """The columns of some beliefs by name."""
    if states:
        return dict(zip(states, beliefs.T, strict=True))
    size = beliefs.mean.shape[1]
    return {
        f"{label} {parts[part] if parts else part}" if size > 1 else label: columns[:, part]
        for part in range(size)
        for label, columns in (("mean", beliefs.mean), ("std", beliefs.std))
    }


def abridged(items: Sequence[Any], steps: int) -> str:
    return ", ".join(map(str, items[:SHOWN_STEPS])) + (", ..." if steps > SHOWN_STEPS else "")
