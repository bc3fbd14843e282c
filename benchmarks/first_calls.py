"""A classroom job for each engine and learner, as a user would type it.

Each is the arguments that a function, `show` and `explain` all take. The data are drawn with NumPy,
so that no kernel has run before the job.
"""

from typing import NamedTuple


class Job(NamedTuple):
    function: str
    arguments: str
    setup: str = ""

    def call(self) -> str:
        return f"pgm.{self.function}({self.arguments})"

    def card(self, function: str) -> str:
        task = ", task='most_probable'" if self.function == "most_probable" else ""
        return f"pgm.{function}({self.arguments}{task})"


ASIA = "pgm.example('asia'), {'dysp': 'yes'}"
CROP = "pgm.example('crop'), {'Price': 11}"
LOOP = "pgm.example('grid3x3')"
BOSS = "pgm.example('boss'), {'Reply': ['brief', 'none', None, 'none'] * 5}"
CHAIN = "pgm.GaussianMarkovNet([[2, -1, 0], [-1, 2, -1], [0, -1, 2]], [1, 2, 0])"
RNG = "import numpy as np; rng = np.random.default_rng(0)\n"
WALK = RNG + "walk = rng.normal(size=100).cumsum() + rng.normal(size=100)\n"
LEVEL = """pgm.parse('''
P(Level[0]) = normal(0, variance=9)
P(Level[t] | Level[t-1]) = normal(Level[t-1], variance=?)
P(Flow[t] | Level[t]) = normal(Level[t], variance=?)
''')"""
NUMBERS = RNG + "numbers = dict(zip('ABCDEF', rng.normal(size=(6, 1000)).cumsum(axis=0)))\n"
ROWS = NUMBERS + "rows = {name: np.where(x > 0, 'yes', 'no') for name, x in numbers.items()}\n"
GAPPY = ROWS + "rows['B'] = np.where(rng.random(1000) < 0.3, None, rows['B'])\n"
GRAPH = "pgm.parse('A -> B -> C -> D -> E -> F')"
PEAKS = RNG + "peaks = rng.normal(size=200) + 4 * (np.arange(200) // 25 % 2)\n"
DISC = RNG + "seen = (np.hypot(*np.mgrid[-8:8, -8:8]) < 5) ^ (rng.random((16, 16)) < 0.2)\n"
IMAGE = "pgm.grid(np.where(seen[..., None] == [False, True], 0.8, 0.2), [[3, 1], [1, 3]])"


def _inferring(question: str, *engines: str, of: str = "") -> dict[str, Job]:
    return {
        engine.split("(")[0] + of: Job("infer", f"{question}, engine=pgm.{engine}")
        for engine in engines
    }


def _searching(*searches: str) -> dict[str, Job]:
    return {
        search.split("(")[0]: Job("learn_structure", f"data=rows, search=pgm.{search}", ROWS)
        for search in searches
    }


JOBS = {
    **_inferring(ASIA, "JunctionTree()", "VariableElimination()", "Enumeration()"),
    **_inferring(LOOP, "BeliefPropagation()", "MeanField()", "TreeReweighted()"),
    **_inferring(ASIA, "Gibbs(seed=1)", "MetropolisHastings(seed=1)", "ImportanceSampling(seed=1)"),
    **_inferring(ASIA, "RejectionSampling(seed=1)", "ExactSampling(seed=1)"),
    "Most probable": Job("most_probable", ASIA),
    "DualDecomposition": Job("most_probable", f"{LOOP}, engine=pgm.DualDecomposition()"),
    "Most probable image": Job("most_probable", IMAGE, DISC),
    **_inferring(CROP, "JunctionTree()", "Gibbs(seed=1)", of=", mixed"),
    **_inferring(CHAIN, "BeliefPropagation()", "MeanField()", of=", Gaussian"),
    "Decisions": Job("decide", "pgm.example('wildcatter')"),
    **_inferring(BOSS, "ForwardBackward()", "ParticleFilter(seed=1)"),
    "Viterbi": Job("most_probable", BOSS),
    "KalmanFilter": Job("infer", f"{LEVEL.replace('?', '1')}, walk", WALK),
    "Counting": Job("fit", f"{GRAPH}, data=rows", ROWS),
    "EM": Job("fit", f"{GRAPH}, data=rows", GAPPY),
    "Least squares": Job("fit", f"{GRAPH}, data=numbers", NUMBERS),
    "A mixture": Job("fit", "pgm.parse('K -> X'), data={'X': peaks}, states={'K': 2}", PEAKS),
    "Baum-Welch": Job("fit", "pgm.HMM(states=2, emission=pgm.Gaussian()), data=peaks", PEAKS),
    "A local level": Job("fit", f"{LEVEL}, data=walk", WALK),
    "Topics": Job(
        "fit", "pgm.TopicModel(2), data=counts", RNG + "counts = rng.poisson(1, (20, 12))"
    ),
    **_searching("OrderSearch()", "HillClimb()", "TabuSearch()", "ChowLiu()", "ExactSearch()"),
    **_searching("PC()", "MMHC()", "TAN('A')"),
    "OrderSearch, Gaussian": Job("learn_structure", "data=numbers", NUMBERS),
    "PC, Gaussian": Job("learn_structure", "data=numbers, search=pgm.PC()", NUMBERS),
}
