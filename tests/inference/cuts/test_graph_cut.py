import pickle
from dataclasses import replace
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.inference.cuts import records
from tests import oracle

ENGINES = [pgm.GraphCut(), pgm.GraphCut(shortcuts=False)]
AGREE, DIFFER = [[2, 1], [1, 2]], [[1, 2], [2, 1]]


def binary_net(rng, size, edges, zeros):
    """Attractive once some states are swapped. Some pairs have two factors, either way round."""
    names = [f"V{i}" for i in range(size)]
    swapped = rng.random(size) < rng.choice([0, 0.5])

    def table(*shape):
        values = rng.integers(1, 4, shape) if rng.random() < 0.5 else rng.gamma(1, size=shape)
        return values * (rng.random(shape) >= zeros)

    factors = [pgm.Factor({name: 2}, table(2)) for name in names if rng.random() < 0.8]
    for _ in range(edges if size > 1 else 0):
        a, b = rng.choice(size, 2, replace=False)
        values, part = table(2, 2), rng.gamma(1, size=(2, 2)) + 0.1
        repels = values[0, 0] * values[1, 1] < values[0, 1] * values[1, 0]
        values = values[::-1] if repels != (swapped[a] != swapped[b]) else values
        if rng.random() < 0.3:
            factors.append(pgm.Factor({names[b]: 2, names[a]: 2}, part.T))
            values = values / part
        factors.append(pgm.Factor({names[a]: 2, names[b]: 2}, values))
    if rng.random() < 0.2:
        factors.append(pgm.Factor({"Lone": 1, names[0]: 2}, table(1, 2)))
    return pgm.MarkovNet(factors, dict.fromkeys(names, 2))


def metric_net(rng, size, zeros):
    """Distances between random points, on variables that list their states in any order."""
    states = {f"V{i}": list(rng.permutation(list("abc"))) for i in range(size)}
    factors = [pgm.Factor({name: own}, rng.gamma(1, size=3)) for name, own in states.items()]
    for a, b in combinations(states, 2):
        places = dict(zip("abc", rng.normal(size=3), strict=True))
        costs = np.array([[abs(places[s] - places[t]) for t in states[b]] for s in states[a]])
        table = costs == 0 if rng.random() < zeros else np.exp(-costs) * rng.gamma(3, size=3)
        if rng.random() < 0.6:
            factors.append(pgm.Factor({a: states[a], b: states[b]}, 1.0 * table))
    return pgm.MarkovNet(factors)


def image(side, states=2, coupling=1.0, seed=0):
    unary = np.exp(np.random.default_rng(seed).normal(size=(side, side, states)))
    return pgm.grid(unary, np.exp(coupling * np.eye(states)))


def position(model, states):
    return tuple(model.states(name).index(states[name]) for name in model.variables)


@pytest.mark.parametrize("engine", ENGINES, ids=repr)
@pytest.mark.parametrize("zeros", [0, 0.12])
def test_one_cut_finds_the_best_of_all_assignments(engine, zeros):
    outcomes = set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        model = binary_net(rng, int(rng.integers(1, 10)), int(rng.integers(0, 16)), zeros)
        evidence = oracle.random_evidence(rng, model)
        table = oracle.joint(model, evidence)
        outcomes.add(table.any())
        if not table.any():
            with pytest.raises((pgm.ImpossibleEvidence, pgm.ModelError), match=r"impossible|is 0"):
                pgm.most_probable(model, evidence, engine=engine)
            continue
        best = pgm.most_probable(model, evidence, engine=engine)
        assert best.proven and best.exact and best.gap == 0
        assert table[position(model, best.states)] == pytest.approx(table.max(), rel=1e-10)
        assert best.log_score == pytest.approx(np.log(table.max()), abs=1e-10)
    assert outcomes == {True, False} or not zeros


@pytest.mark.parametrize("seed", range(10))
def test_long_paths_agree_with_the_junction_tree(seed):
    rng = np.random.default_rng(seed)
    unary = np.exp(rng.normal(size=(9, 40, 2)))
    grid = pgm.grid(unary, np.exp(rng.normal(size=(2, 2)) / 4 + seed / 2 * np.eye(2)))
    evidence = {name: str(rng.integers(2)) for name in rng.choice(grid.variables, 9).tolist()}
    exact = pgm.most_probable(grid, evidence, engine=pgm.JunctionTree())
    for engine in ENGINES:
        assert pgm.most_probable(grid, evidence, engine=engine).states == exact.states


def test_a_dense_graph_agrees_with_the_minimum_cut_of_networkx():
    rng, graph = np.random.default_rng(0), nx.gnm_random_graph(120, 900, seed=0)
    tables = {}
    for a, b in graph.edges:
        graph[a][b]["capacity"] = cost = int(rng.integers(3))
        tables[a, b] = np.exp(-cost * (1 - np.eye(2)))
    for node, costs in enumerate(rng.integers(40, size=(120, 2)).tolist()):
        graph.add_edge("sink", node, capacity=costs[0])
        graph.add_edge("source", node, capacity=costs[1])
        tables[node] = np.exp(-np.array(costs))
    best = pgm.most_probable(pgm.MarkovNet(tables))
    assert best.proven
    assert -best.log_score == pytest.approx(nx.minimum_cut_value(graph, "source", "sink"))


@pytest.mark.parametrize(("states", "coupling"), [(2, 0.8), (2, 2.5), (3, 0.8)])
def test_pieces_and_threads_change_nothing(states, coupling):
    grid, found = image(170, states, coupling), []
    for threads in (1, 3):
        pgm.set_threads(threads)
        try:
            found.append(pgm.most_probable(grid, engine=pgm.GraphCut()))
        finally:
            pgm.set_threads(None)
    found.append(pgm.most_probable(grid, engine=pgm.GraphCut(shortcuts=False)))
    assert len({best.log_score for best in found}) == 1
    assert found[0].states == found[1].states == found[2].states


@pytest.mark.parametrize("engine", ENGINES, ids=repr)
@pytest.mark.parametrize("zeros", [0, 0.3])
def test_no_expansion_improves_the_answer(engine, zeros):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        model = metric_net(rng, 5, zeros)
        evidence = oracle.random_evidence(rng, model)
        if not (table := oracle.joint(model, evidence)).any():
            with pytest.raises(pgm.ImpossibleEvidence):
                pgm.most_probable(model, evidence, engine=engine)
            continue
        best = pgm.most_probable(model, evidence, engine=engine)
        assert best.converged and not (best.proven or best.exact)
        weight = table[position(model, best.states)]
        assert best.log_score == pytest.approx(np.log(weight)) == best.history["log_score"][-1]
        for offered in "abc":
            for states in product(*({state, offered} for state in best.states.values())):
                moved = dict(zip(best.states, states, strict=True))
                assert table[position(model, moved)] <= weight * (1 + 1e-10)


def test_expansions_that_are_cut_short_say_so():
    best = pgm.most_probable(image(20, 4), engine=pgm.GraphCut(max_cycles=1))
    assert not best.converged and "max_cycles=1" in best.note


@pytest.mark.parametrize("engine", ENGINES, ids=repr)
@pytest.mark.parametrize("states", [2, 3])
def test_stepping_gives_what_running_does(engine, states):
    grid = image(7, states)
    stepped, ran = (pgm.start(grid, engine=engine, task="most_probable") for _ in range(2))
    while not stepped.done:
        assert stepped.step() is not None and ran.advance(1) == 1
        assert stepped.result().states == ran.result().states
        assert stepped.result().proven == (stepped.done and states == 2)
    assert ran.done and ran.result().log_score == pgm.most_probable(grid, engine=engine).log_score


def test_the_paths_carry_what_the_cut_costs():
    run = pgm.start(image(6), engine=pgm.GraphCut().for_teaching(), task="most_probable")
    built, *paths, cut = iter(run.step, None)
    assert all(isinstance(path, records.PathAugmented) for path in paths)
    rooms = {}
    for name, _, _, supply in built.nodes:
        rooms["source", name], rooms[name, "sink"] = max(supply, 0), max(-supply, 0)
    for a, b, out, back in built.edges:
        rooms[a, b], rooms[b, a] = out, back
    far = {*cut.sink_side, "sink"}
    capacity = sum(room for (a, b), room in rooms.items() if a not in far and b in far)
    assert sum(path.amount for path in paths) == pytest.approx(capacity) == cut.flow
    for path in paths:
        arcs = list(zip(["source", *path.variables], [*path.variables, "sink"], strict=True))
        assert [rooms[arc] for arc in arcs] == pytest.approx(path.rooms)
        for a, b in arcs:
            rooms[a, b] -= path.amount
            rooms[b, a] = rooms.get((b, a), 0) + path.amount


@pytest.mark.parametrize("coupling", [0.5, 4])
def test_the_shortcuts_send_the_same_flow(coupling):
    runs = [pgm.start(image(12, 2, coupling), engine=e, task="most_probable") for e in ENGINES]
    quick, plain = (list(iter(run.step, None))[-1] for run in runs)
    assert quick.flow == pytest.approx(plain.flow) and quick.sink_side == plain.sink_side


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            pgm.MarkovNet({("A", "B"): AGREE, ("B", "C"): DIFFER, ("C", "A"): AGREE}),
            "B -- C is repulsive",
        ),
        (pgm.example("lawn"), "one joins Sprinkler, Rain and Wet"),
        (pgm.MarkovNet({("A", "B"): np.ones((2, 3))}), "A and B do not"),
        (
            pgm.grid(np.ones((2, 2, 3)), np.exp(-(np.subtract.outer(range(3), range(3)) ** 2))),
            r"X\[0,0\] -- X\[0,1\] do not: its table has f\(0, 2\) f\(1, 1\) < f\(0, 1\) f\(1, 2\)",
        ),
        (pgm.grid(np.ones((2, 2, 2)), None), r"lacks the table factor\(X, X\)"),
    ],
)
def test_a_refusal_names_its_cause(model, message):
    with pytest.raises(pgm.ModelError, match=message):
        pgm.most_probable(model, engine=pgm.GraphCut())


def test_it_neither_sums_nor_maximises_over_a_part():
    with pytest.raises(pgm.ModelError, match="does not give marginals"):
        pgm.infer(image(3), engine=pgm.GraphCut())
    with pytest.raises(pgm.ModelError, match="Marginal MAP needs an exact engine"):
        pgm.most_probable(image(3), over=["X[0,0]"], engine=pgm.GraphCut())
    with pytest.raises(pgm.TooLarge):
        pgm.most_probable(image(50), over=["X[0,0]"])


def test_a_conflict_in_an_image_is_narrowed_down():
    grid = pgm.grid(np.ones((40, 40, 2)), [[1, 1], [0, 1]])
    with pytest.raises(pgm.ImpossibleEvidence) as refusal:
        pgm.most_probable(grid, {"X[0,0]": "0", "X[3,3]": "1", "X[30,9]": "0"})
    assert refusal.value.findings == {"X[3,3]": "1", "X[30,9]": "0"}


def test_the_default_is_a_cut_only_where_that_is_exact_and_better():
    def first_step(model):
        return pgm.start(model, task="most_probable").step()

    assert isinstance(first_step(image(20)), records.NetworkBuilt)
    assert isinstance(first_step(image(40, coupling=-1)), records.NetworkBuilt)
    assert not isinstance(first_step(image(6)), records.NetworkBuilt)
    with pytest.raises(pgm.TooLarge, match=r"Try GraphCut\(\), Dual"):
        pgm.most_probable(image(40, 3))
    with pytest.raises(pgm.TooLarge, match="Try Dual"):
        pgm.most_probable(image(40, 3, coupling=-1))


def test_states_are_a_plain_dict_that_agrees_with_the_image():
    grid = image(20, coupling=-1)
    best = pickle.loads(pickle.dumps(pgm.most_probable(grid)))
    assert type(best.states) is dict and tuple(best.states) == grid.variables
    assert (pgm.to_image(grid, best) == pgm.to_image(grid, pgm.most_probable(grid))).all()


def test_the_image_follows_states_that_are_edited_or_replaced():
    grid = image(20)
    best, blank = pgm.most_probable(grid), dict.fromkeys(grid.variables, "0")
    assert pgm.to_image(grid, best).any()
    assert not pgm.to_image(grid, replace(best, states=blank)).any()
    best.states.update(blank)
    assert not pgm.to_image(grid, best).any()


def test_a_long_chain_keeps_the_junction_tree():
    chain = pgm.grid(np.ones((1, 3000, 2)), AGREE)
    assert not isinstance(pgm.start(chain, task="most_probable").step(), records.NetworkBuilt)


def test_many_findings_at_once_are_read_as_they_are_one_by_one():
    grid, rng = image(20), np.random.default_rng(0)
    painted = {name: int(rng.integers(2)) for name in grid.variables if rng.random() < 0.7}
    named = {name: str(state) for name, state in painted.items()}
    best = pgm.most_probable(grid, named)
    assert named.items() <= best.states.items()
    assert best.log_score == pgm.most_probable(grid, painted).log_score
    with pytest.raises(pgm.EvidenceError, match=r"X\[1,1\]"):
        pgm.most_probable(grid, named | {"X[1,1]": "2"})
    with pytest.raises(pgm.EvidenceError, match="no variable 'Y'"):
        pgm.most_probable(grid, named | {"Y": "1"})
