import threading
import time

import joblib
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.threads import THREADS_VARIABLE, in_parallel, thread_count


@pytest.fixture(autouse=True)
def default_restored():
    yield
    pgm.set_threads(None)


def test_pieces_run_at_once_and_come_back_in_order():
    pgm.set_threads(3)
    all_there = threading.Barrier(3, timeout=60)
    assert in_parallel(lambda piece: (all_there.wait(), piece)[1], "abcdef") == list("abcdef")


def test_one_thread_means_the_caller_alone():
    pgm.set_threads(1)
    threads = in_parallel(lambda _: threading.current_thread(), range(50))
    assert set(threads) == {threading.current_thread()}


def test_a_piece_may_itself_be_cut_into_pieces():
    pgm.set_threads(2)
    assert in_parallel(lambda n: sum(in_parallel(abs, range(n))), range(6)) == [0, 0, 1, 3, 6, 10]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_is_raised_once_no_piece_is_at_work(failing):
    pgm.set_threads(2)
    both_there, finished = threading.Barrier(2, timeout=60), []

    def work(piece):
        both_there.wait()
        if piece == failing:
            raise ZeroDivisionError
        time.sleep(0.05)
        finished.append(piece)

    with pytest.raises(ZeroDivisionError):
        in_parallel(work, range(2))
    assert finished == [1 - failing]


def test_the_default_is_the_environments_or_else_the_cores_allowed(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "7")
    pgm.set_threads(None)
    assert thread_count() == 7
    monkeypatch.delenv(THREADS_VARIABLE)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 5)
    pgm.set_threads(None)
    assert thread_count() == 5


@pytest.mark.parametrize("count", [0, -1, 1.5, "many", True])
def test_a_bad_count_is_refused(count):
    with pytest.raises(pgm.PGMError, match="whole number"):
        pgm.set_threads(count)
