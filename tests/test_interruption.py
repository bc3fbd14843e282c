"""Ctrl-C ends a call that would take hours, and the next call works."""

import signal
from threading import Timer

import numba
import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.arguments import suggests_options

ENDLESS = [
    (pgm.Enumeration(), {"max_terms": 1e12}),
    (pgm.Gibbs(seed=1), {"samples": 10**10}),
    (pgm.ImportanceSampling(seed=1), {"samples": 10**10}),
]


@pytest.mark.parametrize(("engine", "endless"), ENDLESS, ids=lambda value: type(value).__name__)
def test_the_next_call_works(engine, endless):
    model = pgm.grid(np.random.default_rng(0).random((6, 6, 2)), [[1, 2], [2, 1]])
    most = dict.fromkeys(model.variables[:30], "0")
    before = pgm.infer(model, most, engine=engine)
    Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        pgm.infer(model, engine=engine.with_settings(endless))
    np.testing.assert_array_equal(pgm.infer(model, most, engine=engine).probs, before.probs)


def test_ctrl_c_stays_itself_while_a_kernel_hands_back_arrays():
    @numba.njit
    def arrays(steps):
        total = 0.0
        for step in range(steps):
            total = np.sin(total + step)
        return np.zeros(1), np.full(1, total)

    arrays(1)
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            suggests_options(arrays)(10**7)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
