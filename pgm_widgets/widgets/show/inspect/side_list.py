"""The Findings tab: what is observed, the variables that the user watches, and a search."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pgm_widgets.core.errors import UnknownName
from pgm_widgets.core.evidence import describe_finding, without
from pgm_widgets.core.results import Posterior
from pgm_widgets.views.blocks import Block, Button, Custom, Listing, Tab, Text
from pgm_widgets.views.densities import spread_text
from pgm_widgets.views.scene import Bars, NodeId
from pgm_widgets.views.svg import percentage
from pgm_widgets.widgets.shell.names import matches, only_match
from pgm_widgets.widgets.shell.part import Click
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.shell.values import Values
from pgm_widgets.widgets.show.card import Feature
from pgm_widgets.widgets.show.inspect.observing import Observing

TAB = "Findings"
# By the number of variables: a graph in which one has to look, and one in which one has to hunt.
_OFFERED_FROM, _OPEN_FROM = 10, 61
_MOST_MATCHES, _MOST_FINDINGS, _MOST_MOVED = 6, 20, 4
_LEAST_MOVE = 0.0005


class SideList(Feature):
    _typed = ""

    def open_if_wanted(self) -> None:
        widget = self.widget
        is_watching = any(name in widget.model.domain for name in widget.watched)
        if (is_watching or len(widget.model.variables) >= _OPEN_FROM) and self.tabs():
            widget.open_tab = widget.open_tab or TAB

    def tabs(self) -> Sequence[Tab]:
        model, watched = self.widget.model, self.widget.watched
        is_wanted = watched or (len(model.variables) >= _OFFERED_FROM and not model.is_grid)
        return [Tab(TAB, self._blocks, is_quick=True)] if is_wanted and model.is_complete else ()

    def menu(self, node: NodeId) -> Sequence[Button]:
        if not isinstance(node, str) or not self.widget.model.is_complete:
            return ()
        label = "Stop watching" if node in self.widget.watched else "Watch"
        return [Button(label, partial(self.gesture_watch, node))]

    def gesture_watch(self, node: str) -> None:
        watched, watch = self.widget.watched, self.widget.feature(Saving).watch
        if node in watched:
            watch(name for name in watched if name != node)
        else:
            watch((*watched, node))
            self.widget.open_tab = TAB

    def gesture_observe(self, node: str, state: str, shift: bool = False) -> None:
        """In every mode, though a click on the canvas means other things in some."""
        self.widget.feature(Observing).clicked(Click(node, state, shift))

    def gesture_retract(self, node: str) -> None:
        settings = {name: to for name, to in self.widget.interventions.items() if name != node}
        self.widget.update(evidence=without(self.widget.evidence, node), interventions=settings)

    def gesture_look_up(self, text: str) -> None:
        self._typed = text.strip()

    def gesture_enter(self, text: str) -> None:
        """Observe "variable = state", or watch "variable". Parts of names will do, if unique."""
        widget, (sought, state) = self.widget, self._read(text)
        name = only_match(sought, dict(widget.searchable()))
        if state and name in widget.model.continuous:
            widget.feature(Values).gesture_value(name, state)
        elif state:
            states = {state: state for state in widget.model.states(name)}
            widget.update(evidence=widget.evidence | {name: only_match(state, states, f"{name}: ")})
        elif name not in self.widget.watched:
            self.gesture_watch(name)
        self._typed = ""
        widget.send({"type": "entered"})

    def _read(self, text: str) -> tuple[str, str]:
        """The variable and the state. Either may hold an equals sign of its own."""
        text = text.strip()
        signs = [at for at, letter in enumerate(f"{text}=") if letter == "="]
        named = (at for at in reversed(signs) if text[:at].strip() in self.widget.model.domain)
        at = next(named, signs[0])
        return text[:at].strip(), text[at + 1 :].strip()

    def _blocks(self) -> list[Block]:
        widget, box = self.widget, Custom("side-search", {"typed": self._typed})
        bars = widget.bars()

        def listed(names: Sequence[Any], most: int, noun: str, brief: bool = False) -> Listing:
            def build(count: int) -> list[Block]:
                entries = [self._entry(name, None if brief else bars) for name in names[:count]]
                still = [Text(_in_words(entry)) for entry in entries]
                return [Custom("side-entries", {"entries": entries, "brief": brief}, still=still)]

            return Listing(len(names), most, noun, build)

        if self._typed:
            try:
                found = matches(self._read(self._typed)[0], dict(widget.searchable()))
            except UnknownName as error:
                return [box, Text(str(error), "muted")]
            return [box, listed(found, _MOST_MATCHES, "matches")]
        given = [*widget.interventions, *widget.evidence]
        watched = [name for name in self.widget.watched if name in widget.model.domain]
        blocks = [box, Text("Findings", "heading"), listed(given, _MOST_FINDINGS, "findings", True)]
        if not given:
            blocks.append(
                Text(
                    "Type part of a name above, and click a state."
                    if not widget.model.continuous
                    else "Type a name above, and give it a state or a value.",
                    "muted",
                )
            )
        blocks += [Text("Watched", "heading"), listed(watched, len(watched), "watched")]
        if not watched:
            blocks.append(Text("Star a variable to keep its probabilities here.", "muted"))
        if moved := [name for name in self._most_moved() if name not in (*given, *watched)]:
            blocks.append(Text("Most changed by the findings", "heading"))
            blocks.append(listed(moved, _MOST_MOVED, "changed variables"))
        return blocks

    def _most_moved(self) -> list[str]:
        """By the largest change from the prior in any one state, or in a mean and a spread."""
        answer = self.widget.last_answer
        prior = self.widget.prior() if self.widget.evidence else None
        if not (isinstance(answer, Posterior) and prior and prior.domain == answer.domain):
            return []
        domain = answer.domain
        changes = np.append(np.abs(answer.probs - prior.probs), 0)
        moves = np.maximum.reduceat(changes, domain.state_start[:-1])
        if self.widget.model.continuous:
            moves = np.where(domain.cardinalities, moves, _moves_of_normals(prior, answer))
        order = np.argsort(-moves, kind="stable")[: np.count_nonzero(moves > _LEAST_MOVE)]
        return [domain.names[index] for index in order.tolist()]

    def _entry(self, name: str, bars: Bars | None) -> dict[str, Any]:
        widget, states = self.widget, self.widget.model.states(name)
        finding = widget.interventions.get(name, widget.evidence.get(name))
        entry = {
            "name": name,
            "title": widget.model.meta.titles.get(name, ""),
            "states": states,
            "state": finding if isinstance(finding, str) else None,
            "finding": "" if finding is None else describe_finding("", finding).strip(),
            "value": finding if isinstance(finding, float) else None,
            "intervened": name in widget.interventions,
            "watched": name in self.widget.watched,
        }
        if bars is None or name not in bars.domain or bars.domain[name] != states:
            return entry
        if not states and bars.densities:
            mean, std = bars.densities.answer.moments([name])[:, 0].tolist()
            return entry | {"spread": spread_text(mean, std), "stale": bars.stale}
        start = bars.domain.state_start[bars.domain.index(name)]
        probs = bars.probs[start : start + len(states)]
        return entry | {"probs": probs, "percentages": bars.percentages, "stale": bars.stale}


def _moves_of_normals(before: Any, after: Any) -> Any:
    """About the largest change in the probability of lying below any value."""
    old, new = np.sqrt(before.variances), np.sqrt(after.variances)
    with np.errstate(all="ignore"):
        gaps = (0.8 * np.abs(after.means - before.means) + 0.5 * np.abs(new - old)) / (old + new)
    return np.tanh(np.nan_to_num(gaps))


def _in_words(entry: dict[str, Any]) -> str:
    """An entry as a line of the card's picture."""
    line = f"{entry['name']} {entry['finding']}".strip()
    if not entry["finding"] and "spread" in entry:
        return f"{line}: {entry['spread']}"
    if entry["finding"] or "probs" not in entry:
        return f"do({line})" if entry["intervened"] else line
    pairs = zip(entry["states"], entry["probs"], strict=True)
    if entry["percentages"]:
        return f"{line}: {', '.join(f'{state} {percentage(share)}' for state, share in pairs)}"
    return f"{line}: {', '.join(state for state, share in pairs if share)}"
