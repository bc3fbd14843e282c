from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.models.independence import marriages
from tests import oracle


def queries(rng, model, count=12):
    for _ in range(count):
        first, second, *rest = map(str, rng.permutation(model.variables))
        yield first, second, {name for name in rest if rng.random() < 0.3}


def lets_through(net, before, node, after, given):
    if isinstance(net, pgm.BayesNet) and {before, after} <= set(net.parents(node)):
        return bool(given & {node, *nx.descendants(net.to_networkx(), node)})
    return node not in given


def blockers_on(model, path, given):
    triples = zip(path, path[1:], path[2:], strict=False)
    return {triple[1] for triple in triples if not lets_through(model, *triple, given)}


@pytest.mark.parametrize("seed", range(30))
def test_d_separation_agrees_with_networkx(seed):
    rng = np.random.default_rng(seed)
    net = oracle.random_bayes_net(rng, 12)
    for first, second, given in queries(rng, net):
        expected = nx.is_d_separator(net.to_networkx(), first, second, given)
        assert pgm.separated(net, first, second, given) == expected


@pytest.mark.parametrize("seed", range(30))
def test_plain_separation_agrees_with_networkx(seed):
    rng = np.random.default_rng(seed)
    model = oracle.random_undirected(rng, 9, kind=[pgm.MarkovNet, pgm.FactorGraph][seed % 2])
    for first, second, given in queries(rng, model):
        rest = nx.restricted_view(model.to_networkx(), given, [])
        assert pgm.separated(model, first, second, given) != nx.has_path(rest, first, second)


@pytest.mark.parametrize("seed", range(60))
def test_separation_is_numerical_independence_under_every_kind_of_evidence(seed):
    rng = np.random.default_rng(seed)
    model = (oracle.random_bayes_net if seed % 3 else oracle.random_undirected)(rng, 6)
    evidence = oracle.random_evidence(rng, model)
    joint = oracle.joint(model, evidence)
    # A variable with one state carries nothing along a path that the graph has open.
    faithful = min(model.domain.cardinalities) > 1 and not any(
        finding == set(model.states(name)) for name, finding in evidence.items()
    )
    for first, second in combinations(model.variables, 2):
        pair = oracle.summed_to(model, joint, [first, second]) / joint.sum()
        gap = np.abs(pair - np.outer(pair.sum(1), pair.sum(0))).max()
        if pgm.separated(model, first, second, evidence):
            assert gap < 1e-14
        elif faithful:
            assert gap > 1e-12


@pytest.mark.parametrize("seed", range(30))
def test_the_path_is_active_or_the_marked_nodes_block_every_path(seed):
    rng = np.random.default_rng(seed)
    model = (oracle.random_bayes_net if seed % 3 else oracle.random_undirected)(rng, 7)
    skeleton = model.to_networkx().to_undirected()
    for first, second, given in queries(rng, model):
        found = pgm.separation(model, first, second, given)
        paths = list(nx.all_simple_paths(skeleton, first, second))
        if found.separated:
            marked = {*found.observed, *found.colliders}
            assert all(marked & blockers_on(model, path, given) for path in paths)
            assert marked <= {node for path in paths for node in path}
            assert set(found.observed) == marked & given
        else:
            active = [path for path in paths if not blockers_on(model, path, given)]
            assert list(found.path) in active
            assert len(found.path) == min(map(len, active))


@pytest.mark.parametrize("seed", range(10))
def test_the_blanket_is_the_neighbourhood_in_the_moral_graph(seed):
    net = oracle.random_bayes_net(np.random.default_rng(seed), 10)
    moral = nx.moral_graph(net.to_networkx())
    assert sorted(map(sorted, [*net.arcs, *marriages(net)])) == sorted(map(sorted, moral.edges))
    for name in net.variables:
        blanket = pgm.markov_blanket(net, name)
        assert blanket == set(moral[name]) == pgm.markov_blanket(net.to_factor_graph(), name)
        assert pgm.separated(net, name, set(net.variables) - blanket - {name}, blanket)


def test_a_long_chain_needs_no_recursion():
    chain = pgm.BayesNet(arcs=pairwise(range(5000)))
    assert len(pgm.separation(chain, 0, 4999).path) == 5000
    assert pgm.separation(chain, 0, 4999, given=[2500]).observed == ("2500",)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(pgm.EvidenceError, match="Did you mean 'Rain'"):
        pgm.separated(pgm.BayesNet(arcs=[("Rain", "Wet")]), "Rain", "Wet", given=["rian"])
