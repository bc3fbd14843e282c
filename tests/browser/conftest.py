import re
from pathlib import Path

import pytest

from tests.browser.chromium import NoChromium, chromium
from tests.browser.lab import Lab
from tests.browser.stage import Stage


def pytest_itemcollected(item):
    if item.path.is_relative_to(Path(__file__).parent):
        item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def browser():
    try:
        with chromium() as started:
            yield started
    except NoChromium as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def running_lab(browser):
    with Lab(browser) as started:
        yield started


@pytest.fixture
def lab(running_lab):
    """JupyterLab in Chromium. An uncaught error in our scripts fails the test."""
    running_lab.errors.clear()
    yield running_lab
    # Our scripts run from blobs, or from the plugin's folder. Notebook 7 has errors of its own.
    assert not [error for error in running_lab.errors if re.search("blob:|extensions/pgm", error)]


@pytest.fixture
def stage(browser):
    """A bare page that shows a card of this process."""
    with Stage(browser) as started:
        yield started
    assert not started.errors
