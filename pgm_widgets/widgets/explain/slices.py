"""The steps around the one being explained, for a model over time."""

from typing import Any

import numpy as np

from pgm_widgets.core.domain import Domain
from pgm_widgets.models.temporal.base import at, split_step
from pgm_widgets.views.scene import Bars, Marks, Node, Scene
from pgm_widgets.widgets.explain.card import Aside

_FEWEST_STEPS, _MOST_STEPS = 2, 4


class Slices(Aside):
    """Bars show each step's smoothed belief where the run has reached it, else its filtered one."""

    def scene(self) -> Scene | None:
        if self._answer is None:
            return None
        # As many steps as the canvas shows legibly.
        for count in range(_MOST_STEPS, _FEWEST_STEPS - 1, -1):
            scene = self._scene_of(self._steps(count))
            if scene.bounds[2] <= self.card.framing.frame[0]:
                break
        return scene

    def bars(self) -> Bars | None:
        if self._answer is None or not (domain := self._answer.observations.model.domain):
            return None
        places = [(name, step) for step in self._steps() for name in domain]
        window = Domain.of({at(name, step): domain[name] for name, step in places})
        probs = np.concatenate([self._belief(name, step) for name, step in places])
        return Bars(window, probs, percentages=hasattr(self._answer, "beliefs"))

    def marks(self) -> Marks | None:
        if self._answer is None:
            return None
        observations = self._answer.observations
        findings = {
            at(name, step): finding if name in observations.tracks else ""
            for step in self._steps()
            for name, finding in observations.findings_at(step).items()
        }
        return Marks(findings=findings)

    @property
    def _answer(self) -> Any:
        return self.card.sequence_answer()

    def _scene_of(self, steps: range) -> Scene:
        from pgm_widgets.views.temporal.slices import slices_scene

        model = self._answer.observations.model
        nodes = {(name, t): self._node(name, t) for name in model.variables for t in steps}
        return self.card.remembered(
            ("slices", len(steps)),
            (nodes,),
            lambda: slices_scene(model, steps, lambda *key: nodes[key]),
        )

    def _steps(self, count: int = _MOST_STEPS) -> range:
        told, total = self.card.explanation, self._answer.observations.steps
        named = (split_step(str(node))[1] for node in (told.lit if told else ()))
        now = next((int(step) for step in named if step and step.isdecimal()), 0)
        first = max(0, min(now - count // 2, total - count))
        return range(first, min(total, first + count))

    def _node(self, name: str, step: int) -> Node:
        from pgm_widgets.views.steps.temporal import finding_text, moments_text

        observations, label = self._answer.observations, at(name, step)
        if name in observations.model.domain:
            return Node(label, label, "bars", observations.model.domain[name])
        if name in observations.model.emitted:
            finding = observations.findings_at(step).get(name)
            detail = "?" if finding is None else finding_text("", finding).strip()
        else:
            belief = self._belief(name, step)
            detail = "?" if np.isnan(belief.mean).any() else moments_text(belief)
        return Node(label, label, "box", detail=detail)

    def _belief(self, name: str, step: int) -> Any:
        answer = self._answer
        if not hasattr(answer, "beliefs"):
            chosen = answer.states.get(name, {step: None})[step]
            chosen = chosen or answer.observations.findings_at(step).get(name)
            states = answer.observations.model.domain[name]
            return [
                float(state == chosen) if isinstance(chosen, str) else np.nan for state in states
            ]
        rows = [answer.beliefs(kind, name)[step] for kind in reversed(answer.at_hand)]
        reached = (
            row
            for row in rows
            if not np.isnan(row if name in answer.model.domain else row.mean).any()
        )
        return next(reached, rows[0])
