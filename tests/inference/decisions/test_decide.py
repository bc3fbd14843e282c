import pickle

import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.graphs.separation import reachable
from pgm_widgets.models import edits
from tests.inference.decisions.cases import Dense, random_diagram

OUTING, WILDCATTER = pgm.example("outing"), pgm.example("wildcatter")


def worth(model, evidence=None, **options):
    return pytest.approx(pgm.decide(model, evidence, **options).expected_utility, abs=1e-9)


def test_the_outing_with_a_forecast_with_none_and_with_the_weather():
    assert worth(OUTING) == 77
    assert dict(pgm.decide(OUTING).policy["Umbrella"]) == {
        ("sunny",): "leave", ("cloudy",): "leave", ("rainy",): "take",
    }  # fmt: skip
    assert worth(OUTING.replace(parents={"Umbrella": []})) == 70
    assert worth(OUTING.replace(parents={"Umbrella": ["Weather"]})) == 91


def test_the_wildcatter():
    plan = pgm.decide(WILDCATTER)
    assert plan.expected_utilities == pytest.approx({"Fee": -10, "Profit": 32.5})
    assert plan.options("Test") == pytest.approx({"no": 20, "yes": 22.5})
    outcomes = plan.utility_distribution().to_dict()
    assert outcomes == pytest.approx({-80: 0.2, -10: 0.41, 40: 0.21, 190: 0.18})
    assert plan.utility_distribution("Fee").to_dict() == pytest.approx({-10: 1})
    # The result shows whether there was a test, so Test needs no column.
    table = plan.policy["Drill"].to_frame()
    assert table["Drill"].to_dict() == {
        "untested": "yes", "diffuse": "no", "open": "yes", "closed": "yes",
    }  # fmt: skip
    assert table["probability"].tolist() == pytest.approx([0, 0.41, 0.35, 0.24])
    assert table["EU(yes)"].tolist() == pytest.approx(
        [20, -12.5 / 0.41 - 10, 11.5 / 0.35 - 10, 77.5]
    )
    assert pgm.infer(WILDCATTER)["Drill"]["yes"] == pytest.approx(0.59)
    draws = pgm.sample(WILDCATTER, 20_000, seed=1)
    assert (draws["Fee"] + draws["Profit"]).mean() == pytest.approx(22.5, abs=2.5)


def test_generated_diagrams_match_a_search_over_all_policies():
    searched = 0
    for seed in range(70):
        dense = Dense(diagram := random_diagram(seed, chances=3, most_states=2 + seed % 2))
        if dense.policy_count() <= 1100:
            searched += 1
            assert worth(diagram) == dense.best_by_search(), seed
    assert searched > 30


@pytest.mark.parametrize("seed", range(60))
def test_every_part_of_the_answer_matches_the_dense_table(seed):
    diagram = random_diagram(seed, chances=5, decisions=3, utilities=3)
    early = sorted(set(diagram.variables) - reachable(diagram.decisions, diagram.children))
    evidence = dict.fromkeys(early[: seed % 2], "0")
    plan, dense = pgm.decide(diagram, evidence), Dense(diagram, evidence)
    assert plan.expected_utility == pytest.approx(dense.best_by_sums(), abs=1e-9)
    assert plan.expected_utility == pytest.approx(dense.worth(plan.tables), abs=1e-9)
    assert worth(diagram, evidence, policy=dict(plan.policy)) == plan.expected_utility
    joint = dense.joint(plan.tables)
    assert plan.posterior.joint(dense.names).values == pytest.approx(joint, abs=1e-12)
    outcomes = plan.utility_distribution()
    assert outcomes.tolist() == pytest.approx(
        [joint[dense.utility == u].sum() for u in outcomes.index]
    )
    assert outcomes.sum() == pytest.approx(1)
    for name, policy in plan.policy.items():
        assert set(policy.given) <= set(diagram.known_at(name))
        best = np.nan_to_num(policy.expected_utilities, nan=-1e9).max(axis=-1)
        assert (best * policy.probabilities).sum() == pytest.approx(plan.expected_utility, abs=1e-9)


def test_the_public_diagrams(shared):
    assert worth(pgm.load(shared / "decisions/OilWildcatter.xml")) == 22.5
    four = pgm.load(shared / "decisions/four_decisions.xml")
    assert "order of decisions open" in repr(pgm.decide(four))
    for first, second in ["41", "13", "32"]:
        four = edits.add_link(four, f"decisionVar{first}", f"decisionVar{second}")
    plan = pgm.decide(four)
    assert ([name[-1] for name in plan.order], plan.note) == (list("4132"), "")
    assert plan.expected_utility == pytest.approx(905.142, abs=5e-4)
    for name in "dne/CostOfTesting.dne", "net/hugin_id_mildew3.net":
        diagram = pgm.load(shared / "formats" / name)
        assert worth(diagram) == Dense(diagram).best_by_sums()
    # Netica stored the policy that it found.
    plan = pgm.decide(pgm.load(shared / "formats/dne/CostOfTesting.dne"))
    assert (plan.policy["Test"][()], plan.policy["Instruction"]["Fail"]) == ("No", "Tier2")
    farm = pgm.load(shared / "formats/xdsl/Bunces_Farm.xdsl")
    plan = pgm.decide(farm)
    assert not farm.meta.positions  # Its submodels each have a canvas.
    # Neither decision sees any chance, so the best is one of four pairs of choices.
    pairs = [{"Irrigate": a, "Spray": b} for a in ("Yes", "No") for b in ("Yes", "No")]
    totals = [sum(pgm.decide(farm, pair).expected_utilities.values()) for pair in pairs]
    assert plan.expected_utility == pytest.approx(max(totals))
    assert sum(plan.expected_utilities.values()) == pytest.approx(plan.expected_utility)


def test_an_open_order_is_the_declared_one_and_nothing_is_forgotten():
    def guessing(order):
        return pgm.parse(f"""
            Coin: heads, tails
            decision {order}: heads, tails
            Coin -> Peek
            P(Coin) = 0.5, 0.5
            U(Prize | Coin, Guess):
                heads, heads: 1
                tails, tails: 1
                else: 0""")

    assert worth(guessing("Peek, Guess")) == 1
    assert worth(guessing("Guess, Peek")) == 0.5
    assert pgm.decide(guessing("Guess, Peek")).note.endswith("Guess, then Peek.")
    assert pgm.decide(guessing("Guess, Peek")).policy["Guess"].tied() == ("heads", "tails")
    assert "heads or tails (tie)" in repr(pgm.decide(guessing("Guess, Peek")))
    # What a fixed decision knew stays known.
    assert worth(guessing("Peek, Guess"), {"Peek": "tails"}) == 1


def test_findings_fix_and_limit_decisions():
    assert worth(OUTING, {"Forecast": "rainy"}) == 56
    assert worth(OUTING, {"Umbrella": "take"}) == 35
    assert pgm.decide(OUTING, {"Umbrella": "take"}).posterior["Weather"]["dry"] == pytest.approx(
        0.7
    )
    assert worth(OUTING, {"Umbrella": {"take", "leave"}}) == 77
    # The odds become even. Leave if sunny, and otherwise take.
    assert worth(OUTING, {"Weather": {"dry": 0.15, "rain": 0.35}}) == 35 + 10.75 + 22
    assert worth(WILDCATTER, {"Test": "yes", "Seismic": "closed"}) == 77.5
    assert pgm.decide(WILDCATTER, {"Drill": "no"}).policy["Test"][()] == "no"
    assert np.isnan(
        pgm.decide(WILDCATTER, {"Test": "yes", "Seismic": "open"}).options("Test")["no"]
    )


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"Seismic": "open"}, "Seismic = open cannot be known yet: it depends on Test"),
        ({"Test": "no", "Seismic": "open"}, "Test = no and Seismic = open cannot both hold"),
        ({"Fee": "utility"}, "Fee is a utility"),
        ({"Test": {"no": 1, "yes": 2}}, "Test is a decision"),
        ({"Oil": set()}, "impossible"),
    ],
)
def test_evidence_that_cannot_be(evidence, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.decide(WILDCATTER, evidence)


def test_a_policy_of_ones_own():
    assert worth(OUTING, policy={"Umbrella": {"sunny": "leave", "else": "take"}}) == 71.05
    assert worth(OUTING, policy={"Umbrella": [[0.5, 0.5]] * 3}) == 52.5
    reordered = pgm.Factor({"Umbrella": ["take", "leave"]}, [1, 0])
    assert worth(OUTING, policy={"Umbrella": reordered}) == 35
    plan = pgm.decide(WILDCATTER, policy={"Drill": "yes"})
    assert (plan.policy["Test"][()], plan.regret) == ("no", pytest.approx(2.5))
    assert "expected utility 20; the best has 22.5" in repr(plan)
    peeking = pgm.Factor({n: OUTING.states(n) for n in ("Weather", "Umbrella")}, np.eye(2))
    for policy, message in [
        ({"Umbrella": peeking}, "uses Weather, which it cannot know"),
        ({"Umbrella": {"sunny": "take"}}, "policy for Umbrella.*cloudy"),
        ({"Umbrella": "tkae"}, "take"),
        ({"Weather": "dry"}, "Weather is no decision"),
    ]:
        with pytest.raises(pgm.PGMError, match=message):
            pgm.decide(OUTING, policy=policy)


def test_impossible_cases_have_no_row():
    diagram = pgm.parse("""
        A, B: no, yes
        decision D: no, yes
        A, B -> D
        P(A) = 0.5, 0.5
        P(B | A):
            no: 1, 0
            yes: 0.5, 0.5
        U(Gain | A, B, D):
            yes, no, yes: 1
            no, no, no: 1
            yes, yes, no: 1
            else: 0""")
    policy = pgm.decide(diagram).policy["D"]
    assert list(policy) == [("no", "no"), ("yes", "no"), ("yes", "yes")]
    assert ("no", "yes") not in policy
    assert policy[{"B": "no", "A": "yes"}] == "yes"


def test_extreme_numbers_keep_their_digits():
    forbidden = edits.add_state(OUTING, "Umbrella", "fly")
    table = forbidden.utility("Comfort").copy()
    table[:, 2] = -1e30
    assert worth(forbidden.with_tables({"Comfort": table})) == 77
    # Each finding is 1e-200 to one against, and half of them point each way.
    signs = {f"S{n}": [[1e-200, 1], [1, 1e-200]] for n in range(8)}
    told = OUTING.replace(
        states=dict.fromkeys(signs, 2), parents=dict.fromkeys(signs, "Weather"), tables=signs
    )
    assert worth(told, {name: str(n // 4) for n, name in enumerate(signs)}) == 77


def test_a_large_noisy_node_and_a_long_chain_stay_cheap():
    causes = [f"C{n}" for n in range(40)]
    diagram = pgm.InfluenceDiagram(
        dict.fromkeys([*causes, "Fault", "Insure"], ("no", "yes")),
        {"Fault": causes, "Loss": ["Insure", "Fault"]},
        dict.fromkeys(causes, (0.9, 0.1))
        | {"Fault": pgm.NoisyOr({name: {"yes": 0.01} for name in causes}, "yes")},
        decisions="Insure",
        utilities={"Loss": [[0, -100], [-5, -5]]},
    )
    assert worth(diagram) == -100 * (1 - 0.999**40)

    moves, rewards = (
        np.array([[[0.9, 0.1], [0.4, 0.6]], [[0.3, 0.7], [0.2, 0.8]]]),
        [[0, -1], [3, 1]],
    )
    steps, value = range(100), np.zeros(2)
    for _ in steps:
        value = (rewards + moves @ value).max(axis=1)
    chain = pgm.InfluenceDiagram(
        {f"{letter}{t}": 2 for t in range(101) for letter in "SD"},
        {f"D{t}": [f"S{t}"] for t in steps}
        | {name: [f"S{t}", f"D{t}"] for t in steps for name in (f"S{t + 1}", f"U{t}")},
        {"S0": [1, 0]} | {f"S{t + 1}": moves for t in steps},
        decisions=[f"D{t}" for t in range(101)],
        utilities={f"U{t}": rewards for t in steps},
    )
    plan = pgm.decide(chain)
    assert plan.expected_utility == pytest.approx(value[0])
    assert set(plan.policy["D50"].given) <= {"S50"}


def test_what_needs_a_distribution_refuses_a_diagram():
    rows = pgm.sample(OUTING, 10, seed=0)
    for call in [
        lambda: pgm.log_likelihood(OUTING, rows),
        lambda: pgm.sensitivity(OUTING, "Weather", "dry"),
        lambda: pgm.infer(OUTING, engine=pgm.Gibbs()),
        OUTING.to_markov_net,
        lambda: pgm.decide(pgm.example("lawn")),
    ]:
        with pytest.raises(pgm.ModelError):
            call()
    with pytest.raises(pgm.TooLarge):
        pgm.decide(OUTING, memory=100)
    assert pickle.loads(pickle.dumps(OUTING)) == OUTING


@pytest.mark.parametrize("policy", [None, {"Test": "yes"}])
def test_a_strategy_cannot_be_altered_through_its_tables(policy):
    plan = pgm.decide(WILDCATTER, policy=policy)
    for _, table in plan.tables.values():
        with pytest.raises(ValueError, match="read-only"):
            table[...] = 0
    plan.tables["Drill"] = (), np.array([5.0, 5.0, 5.0])
    assert plan.posterior["Drill"]["yes"] == pytest.approx(0.59)
