import inspect
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.inference.exact import records
from pgm_widgets.views import steps as explanations
from pgm_widgets.views.steps.explanation import Explanation
from pgm_widgets.widgets.explain.ordering import Ordering
from pgm_widgets.widgets.explain.tape import END, Seeking, Tape
from pgm_widgets.widgets.shell.stepping import explained
from tests import oracle

EXACT = [pgm.JunctionTree(), pgm.VariableElimination(), pgm.Enumeration()]


def steps_of(model, engine, evidence=None):
    return list(iter(pgm.start(model, evidence, engine=engine.for_teaching()).step, None))


@pytest.mark.parametrize("seed", range(1, 40, 3))
def test_the_junction_tree_is_made_of_the_maximal_cliques_of_a_chordal_graph(seed):
    model = oracle.random_undirected(np.random.default_rng(seed), size=12)
    by_kind = {type(step): step for step in steps_of(model, pgm.JunctionTree())}
    graph, tree = model.to_networkx(), by_kind[records.TreeBuilt]
    graph.remove_nodes_from(by_kind[records.Moralized].observed)
    graph.add_edges_from(by_kind[records.CliquesFound].fill)
    assert nx.is_chordal(graph)
    assert sorted(map(sorted, tree.cliques)) == sorted(map(sorted, nx.find_cliques(graph)))
    forest = nx.empty_graph(len(tree.cliques))
    forest.add_edges_from((a, b) for a, b in enumerate(tree.parents) if b is not None)
    for name in graph:
        assert nx.is_tree(
            forest.subgraph(i for i, clique in enumerate(tree.cliques) if name in clique)
        )


def test_each_recorded_message_is_the_sum_of_its_inputs_product():
    steps = steps_of(pgm.example("asia"), pgm.VariableElimination(), {"xray": "yes"})
    collected = [step for step in steps if isinstance(step, records.Collected)]
    assert len(collected) == 7
    for step in collected:
        product = 1.0
        for operand in step.inputs:
            product = operand.values * product
        expected = product.marginal(step.message.variables)
        np.testing.assert_allclose(step.message.values.values, expected.values)


@pytest.mark.parametrize("engine", EXACT, ids=repr)
@pytest.mark.parametrize("task", ["marginals", "most_probable"])
def test_going_back_shows_the_same_steps(engine, task):
    lawn, evidence = pgm.example("lawn"), {"Wet": "yes", "Cloudy": {"no": 1, "yes": 2}}
    widget = pgm.explain(lawn, evidence, engine=engine, task=task)
    seen = []
    while not widget.frame.at_end:
        widget.forward()
        seen.append(repr(widget))
    assert seen[-1].endswith(repr(pgm.start(lawn, evidence, task=task).finish()))
    for expected in reversed(seen[:-1]):
        widget.back()
        assert repr(widget) == expected
    widget.to_end()
    assert (widget.position, repr(widget)) == (len(seen), seen[-1])


def test_a_click_picks_the_next_variable_and_shows_its_cost():
    widget = pgm.explain(
        pgm.grid(np.ones((3, 3, 2)), np.eye(2) + 1), engine=pgm.VariableElimination()
    )
    notes = next(part for part in widget.parts if isinstance(part, Ordering)).marks().notes
    assert (notes["X[0,0]"], notes["X[0,1]"], notes["X[1,1]"]) == ("8", "16", "32")
    for name in ("X[1,1]", "X[0,1]"):
        widget.receive("click", node=name)
        widget.wait()
    assert widget.step.eliminated == ("X[1,1]", "X[0,1]")
    assert (len(widget.step.earlier_fill), widget.step.size) == (6, 64)
    assert "Cost so far: 96 terms. The plain sum over all joint states has 512." in repr(widget)


@dataclass(frozen=True)
class Counted(pgm.Step):
    count: int


class Counting(pgm.Run):
    """With `late`, it learns that it has ended only on trying a further move, as generators do."""

    def __init__(self, length, late):
        self.length, self.late, self.count, self.done_ = length, late, 0, False

    done = property(lambda self: self.done_)

    def step(self):
        more = self.count < self.length
        self.count += more
        self.done_ = not more or (self.count == self.length and not self.late)
        return Counted(self.count) if more else None

    def result(self):
        return self.count


@pytest.mark.parametrize("length", [1, 2, 7, 62, 63, 5000])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("costed", [False, True])
def test_a_tape_reaches_any_step(length, late, costed):
    tape = Tape(lambda: Counting(length, late), lambda step, run: Explanation("", cost=2), costed)
    for target in (END, length // 2, 0, length, length - 1, END):
        frame, expected = Seeking(tape, target).finish(), min(target, length)
        assert (frame.position, frame.result) == (expected, expected)
        assert frame.step == (Counted(expected) if expected else None)
        assert frame.cost == (2 * expected if costed and expected <= 2000 else None)


def test_a_users_own_step_shows_as_text():
    @dataclass(frozen=True)
    class Mine(pgm.Engine):
        def start(self, query):
            return Counting(3, late=False)

    widget = pgm.explain(pgm.example("lawn"), engine=Mine())
    widget.forward(2)
    assert "Counted(count=2)" in repr(widget)


def test_a_files_intervention_holds_in_every_widget(tmp_path):
    lawn, path = pgm.example("lawn"), tmp_path / "hosed.pgm"
    path.write_text(lawn.to_text() + "do Sprinkler = yes\n")
    for widget in (pgm.explain(path), pgm.explain(lawn, do={"Sprinkler": "yes"})):
        widget.to_end()
        assert widget.result["Wet"]["yes"] == pytest.approx(0.5 * 0.9 + 0.5 * 0.99)
    compared = pgm.compare(path, engines=[pgm.JunctionTree()])
    compared.wait()
    assert compared.question.queried_model.parents("Sprinkler") == ()


def test_every_module_of_explanations_is_listed():
    folder, listed = Path(explanations.__file__).parent, inspect.getsource(explained)
    modules = [
        path for path in folder.glob("*.py") if "\n@explain_step.register" in path.read_text()
    ]
    assert modules and all(f"views.steps.{path.stem}" in listed for path in modules)


def test_a_narrow_card_draws_fewer_steps_over_time():
    w = pgm.explain(pgm.example("umbrella"), {"Umbrella": ["yes", "no"] * 5})
    w.go_to(8)
    counts = []
    for width in (1200, 600, 400):
        w.receive("report_frame", width=width, height=700)
        assert w.current_scene.bounds[2] <= width
        assert set(w.explanation.lit) <= set(w.current_scene.indices)
        counts.append(len(w.current_scene.nodes))
    assert counts == [8, 6, 4]
