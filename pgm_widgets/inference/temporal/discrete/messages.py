"""Choosing the messages for a network, and naming the findings that stop them."""

from dataclasses import replace
from typing import Any, NoReturn, cast

import numpy as np

from pgm_widgets.core.errors import EvidenceError, TooLarge
from pgm_widgets.core.run import Pausing, completed
from pgm_widgets.inference.exact.consistency import impossible_evidence, narrow_conflict
from pgm_widgets.inference.temporal.discrete.chain import ChainMessages
from pgm_widgets.inference.temporal.discrete.frontier import FrontierMessages
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.models.temporal.base import at
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet

# What a trial costs beyond its products, in all and for each step, in the same units.
_TRIAL_COST, _TRIAL_COST_PER_STEP = 1e6, 20
_MOST_TRIAL_COST = 2e9

Messages = ChainMessages | FrontierMessages


class DeadEnd(Exception):
    """The evidence up to `step` has probability 0."""

    def __init__(self, step: int) -> None:
        self.step = step


def new_messages(observations: Observations) -> Messages:
    if hidden := cast(DynamicBayesNet, observations.model).chain_variable:
        return ChainMessages(observations, hidden)
    return FrontierMessages(observations)


def in_logs(messages: Messages, stuck: int) -> Messages:
    """New messages to start again with, if these underflowed at `stuck`. Else raise `DeadEnd`."""
    if messages.log_totals[stuck] == -np.inf:
        raise DeadEnd(stuck)
    return FrontierMessages(messages.observations, in_logs=True)


def forward_pass(messages: Messages) -> Pausing[float]:
    """The log likelihood alone, for callers that need no beliefs. May raise `DeadEnd`."""
    start, steps = 0, messages.observations.steps
    while start < steps:
        stop = min(start + messages.block, steps)
        if (stuck := messages.forward(start, stop)) >= 0:
            messages, stop = in_logs(messages, stuck), 0
        start = stop
        yield
    if messages.observations.weights is not None:
        messages.weigh()
    return float(messages.log_totals.sum())


def both_passes(messages: ChainMessages) -> Pausing[bool]:
    """Filter and smooth for `counts`, as a run would. Return False where the filter is stuck."""
    steps, block = messages.observations.steps, messages.block
    for start in range(0, steps, block):
        if start:
            yield
        if messages.forward(start, min(start + block, steps)) >= 0:
            return False
    if messages.observations.weights is not None:
        messages.weigh()
    for stop in range(steps, 0, -block):
        if steps > block // 8:
            yield
        messages.backward(max(0, stop - block), stop, True)
    return True


def check_possible(observations: Observations) -> None:
    """Raise `ImpossibleEvidence` if a forward pass of moderate cost proves it so."""
    if (step := _dead_end(observations)[0]) is not None:
        raise_impossible(observations, step)


def raise_impossible(observations: Observations, step: int) -> NoReturn:
    """Name the findings that conflict, given that those up to `step` of its sequence do."""
    sequence, time = observations.locate(step)
    so_far = observations.window(slice(step - time, step + 1))
    tracks = list(so_far.tracks.items())
    codes = np.array([track.codes for _, track in tracks], np.int32).reshape(-1, time + 1).T
    missing = np.array([track.missing for _, track in tracks], np.int32)

    def try_to_refute(places: list[int]) -> tuple[bool, float]:
        fewer = np.tile(missing, (len(codes), 1))
        fewer.flat[places] = codes.flat[places]
        kept = {n: replace(track, codes=fewer[:, i].copy()) for i, (n, track) in enumerate(tracks)}
        found, cost = _dead_end(replace(so_far, tracks=kept))
        return found is not None, cost

    findings: dict[str, Any] = {}
    for place in narrow_conflict(np.flatnonzero(codes != missing).tolist(), try_to_refute):
        when, column = divmod(place, len(tracks))
        name, track = tracks[column]
        findings[at(name, when)] = track.finding(when)
    if not findings:
        raise EvidenceError(
            f"{at(observations.model.emitted[0], time)} is too far out for any state to give it."
        )
    raise impossible_evidence(
        findings, f" of sequence {sequence}" * (observations.count > 1)
    ) from None


def _dead_end(observations: Observations) -> tuple[int | None, float]:
    """The step at which the evidence proves impossible, if any, and what the attempt cost."""
    try:
        messages = new_messages(observations)
        cost = (messages.step_cost + _TRIAL_COST_PER_STEP) * observations.steps
        if cost <= _MOST_TRIAL_COST:
            completed(forward_pass(messages))
    except TooLarge:
        return None, _TRIAL_COST
    except DeadEnd as end:
        return end.step, _TRIAL_COST + cost
    return None, _TRIAL_COST + min(cost, _MOST_TRIAL_COST)
