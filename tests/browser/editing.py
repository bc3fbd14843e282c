"""The gestures of edit mode, as a user makes them."""

from playwright.sync_api import expect


def button(card, name):
    return card.get_by_role("button", name=name, exact=True)


def node(card, variable):
    return card.locator(f'[data-variable="{variable}"]')


def canvas(card):
    return card.locator('[data-role="canvas"]')


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def start_editing(card):
    if button(card, "Edit").get_attribute("aria-pressed") != "true":
        button(card, "Edit").click()
    expect(card.get_by_role("tabpanel", name="Table")).to_be_visible()
    canvas(card).scroll_into_view_if_needed()


def add_variable(card, name, x, y):
    canvas(card).dblclick(position={"x": x, "y": y})
    card.page.keyboard.type(name + "\n")
    expect(node(card, name)).to_be_visible()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def connect(card, first, second):
    drag(card.page, centre(node(card, first)), centre(node(card, second)))


def select(card, variable):
    node(card, variable).locator(".pgm-title").click()
    expect(button(card, f"Rename {variable}")).to_be_visible()


def rename(card, variable, name):
    start_editing(card)
    node(card, variable).locator(".pgm-title").dblclick()
    card.page.keyboard.type(name + "\n")
    expect(node(card, name)).to_be_visible()


def type_cells(card, *texts):
    """Type from the table's first cell on, with Tab between cells."""
    card.get_by_role("gridcell").first.click()
    for text in texts:
        card.page.keyboard.type(str(text))
        card.page.keyboard.press("Tab")


def paste(card, text):
    """Through the system's clipboard, as from a spreadsheet."""
    card.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    card.page.evaluate("text => navigator.clipboard.writeText(text)", text)
    card.page.keyboard.press("Control+v")
