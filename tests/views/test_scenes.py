from itertools import combinations
from xml.etree.ElementTree import fromstring

import networkx as nx
import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.views.blocks import Plot
from pgm_widgets.views.figures.history import history_charts
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.looks import looks
from pgm_widgets.views.model_scene import model_scene, with_room
from pgm_widgets.views.picture import Surroundings, picture
from pgm_widgets.views.routing import edge_bends
from pgm_widgets.views.scene import Bars, Edge, Marks, Node, Scene

HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", '"]; x [$\\frac$', "%{x}\x01"]


def overlaps(scene):
    return [
        (a.id, b.id)
        for a, b in combinations(scene.nodes, 2)
        if abs(a.x - b.x) < (a.width + b.width) / 2 and abs(a.y - b.y) < (a.height + b.height) / 2
    ]


def words(svg):
    return [text.text for text in fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(("count", "edges"), [(1, 0), (9, 0), (8, 10), (40, 70), (170, 240)])
def test_no_nodes_overlap_in_any_kind_of_model(count, edges, capfd):
    graph = nx.gnm_random_graph(count, edges, seed=count)
    states = {name: 2 + name % 5 for name in graph}
    factors = {edge: np.ones([states[name] for name in edge]) for edge in graph.edges}
    directed = pgm.BayesNet(states, arcs=map(sorted, graph.edges))
    for model in (directed, pgm.MarkovNet(factors, states), pgm.FactorGraph(factors, states)):
        assert not overlaps(model_scene(model))
    assert capfd.readouterr().err == ""


def test_factor_squares_fit_around_nodes_that_stay_put():
    asia = pgm.example("asia")
    plain = model_scene(asia)
    scene = model_scene(asia, factors=True, keep=plain)
    assert scene.positions.items() >= plain.positions.items()
    assert len(scene.nodes) == 16 and not overlaps(scene)


def test_positions_chosen_for_small_icons_are_spread_in_proportion():
    positions = {"Cloudy": (60, 0), "Sprinkler": (0, 40), "Rain": (120, 40), "Wet": (60, 80)}
    scene = model_scene(with_room(pgm.example("lawn").with_meta(positions=positions)))
    assert not overlaps(scene)
    assert scene.positions["Rain"][0] / scene.positions["Rain"][1] == pytest.approx(3, abs=0.05)


def test_only_an_edge_with_a_node_in_its_way_bends():
    nodes = [Node(name, name, "ellipse", y=100 * at) for at, name in enumerate("ABC")]
    bends = edge_bends(Scene(nodes, [Edge("A", "B"), Edge("A", "C")]))
    assert bends[0] == 0 != bends[1]


def test_users_text_stays_text_in_pictures_and_figures():
    model = pgm.BayesNet(dict.fromkeys(HOSTILE, HOSTILE), tables=dict.fromkeys(HOSTILE, [0.25] * 4))
    posterior = pgm.infer(model)
    figure = posterior.plot()
    svg = picture(
        model_scene(model),
        Bars(model.domain, posterior.probs),
        Marks(),
        Surroundings(panel=[Plot(figure)]),
    )
    assert {*HOSTILE[:3], "25.0%", "=1+1 = =1+1"} <= set(words(svg))
    labels = "".join([*figure.layout.yaxis.ticktext, *figure.data[0].hovertext])
    assert not any(mark in labels for mark in ("<", "$", "%{"))
    assert set(HOSTILE[:3]) <= set(words(model.family.picture(model)))


def test_the_marginals_figure_holds_the_marginals():
    posterior = pgm.infer(pgm.example("lawn"), {"Wet": "yes"})
    assert posterior.plot(["Rain"]).data[0].x == pytest.approx([0.292072, 0.707928], abs=1e-6)


def test_curves_with_zeros_and_infinities_can_be_pictured():
    history = {"gap": [np.inf, 1, 1e-3, 0], "log_score": [-np.inf, -3, -2, -2], "flat": [1] * 4}
    plots = [Plot(chart) for chart in history_charts({n: np.array(v) for n, v in history.items()})]
    svg = picture(None, None, Marks(), Surroundings(panel=plots))
    assert {"gap", "log score", "0.01"} <= set(words(svg))
    assert "nan" not in svg and "inf" not in svg


def test_a_heat_map_mixes_the_colours_of_states():
    grid = pgm.grid(np.ones((1, 3, 2)), np.ones((2, 2)))
    scene = GridScene.of(grid)
    dark, light = scene.colours
    pixels = scene.pixels(Bars(grid.domain, np.array([1, 0, 0.5, 0.5, 1, 0])), {"X[0,2]": "1"})
    assert pixels == pytest.approx(np.array([dark, (dark + light) / 2, light]), abs=1)
    assert scene.codes({"X[0,0]": "1", "X[0,2]": {"0"}}).tolist() == [2, 0, -1]


def test_a_note_stands_clear_of_its_nodes_edges():
    def corner(*places):
        others = [Node(f"N{at}", "N", "ellipse", x=x, y=y) for at, (x, y) in enumerate(places)]
        scene = Scene([Node("A", "A", states=("a",)), *others], [Edge(n.id, "A") for n in others])
        look = looks(scene, Marks(notes={"A": "cause"})).nodes[0]
        return look.note_below, look.note_left

    assert corner((0, -200), (300, 0)) == (False, False)
    assert corner((300, -200)) == (False, True)
    assert corner((300, -200), (-300, -200)) == (True, False)
