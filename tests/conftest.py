import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# A shell ignores Ctrl-C for what it runs in the background, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Tests are of the compiled kernels. test_first_calls.py checks what stands in for them.
os.environ["PGM_WIDGETS_COMPILE_FIRST"] = "1"

MAIN = sys.modules["__main__"]
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


OPTIONAL_MARKERS = ("slow", "peers", "bnlearn")


def pytest_addoption(parser):
    for marker in OPTIONAL_MARKERS:
        parser.addoption(f"--{marker}", action="store_true", help=f"add the tests marked {marker}")


def pytest_collection_modifyitems(config, items):
    unasked = {marker for marker in OPTIONAL_MARKERS if not config.getoption(marker)}
    left_out = {item for item in items if unasked & {mark.name for mark in item.iter_markers()}}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skips: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def main_module_restored():
    """An IPython shell puts its own in place, with which no later test could spawn a process."""
    yield
    sys.modules["__main__"] = MAIN


@pytest.fixture
def on_threads():
    """A function that returns the outcomes of some work on one thread and on three."""
    from pgm_widgets import set_threads

    yield lambda work: [set_threads(count) or work() for count in (1, 3)]
    set_threads(None)


@pytest.fixture(scope="session")
def shared():
    """The folder of public test data."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public test data is not in ../shared/data")
    return SHARED_DATA
