"""Take a screenshot of the card that some code binds to `w`, without starting Lab."""

import argparse

from tests.browser.chromium import chromium
from tests.browser.lab import row
from tests.browser.stage import Stage

PLOTS_DRAWN = "[...document.querySelectorAll('.pgm-plot, .pgm-formula')].every(e => e.firstChild)"


def settle(stage):
    """Wait until the kernel is idle and the page has drawn all that it was sent."""
    stage.page.wait_for_timeout(400)
    stage.card.wait()
    stage.page.wait_for_timeout(400)
    stage.page.wait_for_function(PLOTS_DRAWN)
    stage.page.wait_for_timeout(300)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("code")
    parser.add_argument("path")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--width", type=int, default=1100)
    parser.add_argument("--then", default="", help="code that may use page, card, row and w")
    arguments = parser.parse_args()
    names = {"row": row}
    exec(arguments.code, names)
    with chromium() as browser, Stage(browser) as stage:
        card = stage.show(names["w"], "dark" if arguments.dark else "light", arguments.width)
        settle(stage)
        if arguments.then:
            exec(arguments.then, names | {"page": stage.page, "card": card})
            settle(stage)
        card.screenshot(path=arguments.path)
        print(*stage.errors, sep="\n")


if __name__ == "__main__":
    main()
