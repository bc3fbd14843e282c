"""The records of the moves of a graph cut."""

from dataclasses import dataclass

from pgm_widgets.core.run import Step

# A record stays small and quick to make, even for an image.
MOST_LISTED = 400


@dataclass(frozen=True, eq=False)
class NetworkBuilt(Step):
    """The model became a network. Only the first `MOST_LISTED` variables and edges are given.

    `nodes` has a variable, its states on the source's and the sink's side, and the capacity from
    the source, or if negative, to the sink. `edges` has two variables and the capacity each way.
    """

    nodes: tuple[tuple[str, str, str, float], ...]
    edges: tuple[tuple[str, str, float, float], ...]
    is_complete: bool


@dataclass(frozen=True, eq=False)
class LocalPathsFilled(Step):
    """The paths of one edge, and in a large graph those within each piece, took `flow` at once."""

    flow: float


@dataclass(frozen=True, eq=False)
class PathAugmented(Step):
    """A path from the source through `variables` to the sink was filled.

    Its arcs had `rooms` left. `flow` is the total that has now been sent.
    """

    variables: tuple[str, ...]
    rooms: tuple[float, ...]
    flow: float

    @property
    def amount(self) -> float:
        return min(self.rooms)


@dataclass(frozen=True, eq=False)
class CutFound(Step):
    """No path is left. `sink_count` variables can still reach the sink, and `edge_count` edges join
    them to the rest. The first of each are in `sink_side` and `edges`.
    """

    sink_side: tuple[str, ...]
    sink_count: int
    edges: tuple[tuple[str, str], ...]
    edge_count: int
    flow: float
    log_score: float


@dataclass(frozen=True, eq=False)
class Expanded(Step):
    """`state` was offered to every variable. `count` took it, the first of which are `changed`."""

    cycle: int
    state: str
    changed: tuple[str, ...]
    count: int
    before: float
    log_score: float
