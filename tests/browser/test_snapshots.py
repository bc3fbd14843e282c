"""A saved notebook shows what its author saw, in each program that reads it."""

import re
from io import BytesIO

import nbformat
import pytest
from nbconvert.exporters import LatexExporter
from PIL import Image
from playwright.sync_api import expect

from notebooks.execute import executed
from tests.browser.editing import type_cells
from tests.browser.lab import PANEL, row
from tests.views.outputs import pictured

LAWN = "import pgm_widgets as pgm; lawn = pgm.example('lawn'); w = pgm.show(lawn); w"
COIN = "%%pgm coin\nCoin: heads, tails\nP(Coin) = 0.5, 0.5\n"
LARGE = """
import pgm_widgets as pgm
names = [f"X{n}" for n in range(300)]
net = pgm.BayesNet(dict.fromkeys(names, ("a", "b")), tables=dict.fromkeys(names, (0.25, 0.75)))
places = {name: (200 * (n % 20), 150 * (n // 20)) for n, name in enumerate(names)}
pgm.show(net.with_meta(positions=places))
"""


def saved_by_key(lab):
    """Press Ctrl+S, and give the notebook that it writes."""
    with lab.page.expect_response(
        lambda r: r.request.method == "PUT" and ".ipynb" in r.url and "/contents/" in r.url
    ):
        lab.page.keyboard.press("Control+s")
    return nbformat.read(lab.path, as_version=4)


def texts(notebook):
    return "".join(
        out.data.get("text/plain", "") for cell in notebook.cells for out in cell.outputs
    )


def test_a_click_is_saved_at_once_and_after_a_reload_and_reads_untrusted(lab):
    page = lab.open([LAWN])
    lab.run(0)
    card = page.locator(".pgm-card:not(.pgm-page *)")
    row(card, "Sprinkler", "yes").click()
    notebook = saved_by_key(lab)
    assert "given Sprinkler = yes" in pictured(notebook)[0] and "given Sprinkler" in texts(notebook)

    lab.reload()
    row(card, "Sprinkler", "yes").click()
    row(card, "Wet", "yes").click()
    notebook = saved_by_key(lab)
    assert "70.8%" in pictured(notebook)[0]
    assert "0.7079" in texts(notebook) and "no evidence" not in texts(notebook)
    expect(page.locator(".jp-RenderedImage img")).to_be_hidden()

    # A file that Lab has not signed is not trusted.
    notebook.cells[0].source += " "
    nbformat.write(notebook, lab.path)
    page.reload()
    picture = page.locator(".jp-RenderedImage img")
    expect(picture).to_be_visible()
    assert not page.evaluate(f"{PANEL}.model.cells.get(0).trusted")
    assert picture.get_attribute("src").endswith(notebook.cells[0].outputs[1].data["image/png"])
    assert not re.search("no evidence|0.5000", page.locator(".jp-OutputArea").first.inner_text())


def test_a_table_edit_is_saved_at_once(lab):
    page = lab.open(["%reload_ext pgm_widgets", COIN])
    lab.run_all()
    card = page.locator(".pgm-card")
    card.get_by_role("button", name="Edit", exact=True).click()
    card.locator("[data-variable=Coin] .pgm-title").click()
    type_cells(card, 0.3)
    page.keyboard.type("0.7")
    notebook = saved_by_key(lab)
    assert "P(Coin) = 0.3, 0.7" in notebook.cells[1].source
    assert "70.0%" in pictured(notebook)[0] and "heads | 0.3 | tails | 0.7" in pictured(notebook)[0]

    card.get_by_role("button", name="Export").click()
    with page.expect_download() as started:
        page.get_by_text("PDF picture").click()
    assert started.value.suggested_filename == "coin.pdf"


def test_the_part_in_view_is_saved(lab):
    lab.open([])
    card = lab.show(LARGE)
    card.get_by_label("Search").fill("X250")
    lab.page.keyboard.press("Enter")
    expect(card.locator("[data-variable=X250]")).to_be_in_viewport()
    (words,) = pictured(saved_by_key(lab))
    assert "| X250 |" in words and "| X0 |" not in words and "of 300 nodes in view" in words


@pytest.fixture(scope="module")
def unattended(tmp_path_factory):
    cells = [LAWN, "lawn", "pgm.infer(lawn).plot()", "w.evidence = {'Wet': 'yes'}"]
    path = tmp_path_factory.mktemp("unattended") / "lesson.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]), path)
    return executed(path, pages="models")


def test_a_change_in_the_last_cell_reaches_the_picture(unattended):
    card, model, figure = pictured(unattended)
    assert "70.8%" in card and "Sprinkler" in model and "Rain = yes" in figure
    assert "no evidence" in unattended.cells[0].outputs[1].metadata["first_text"]


def test_labs_default_html_export(lab, unattended):
    page = lab.open([])
    nbformat.write(unattended, lab.root / "lesson.ipynb")
    address = f"{lab.url}nbconvert/html/lesson.ipynb?sanitize_html=true"
    exported = page.evaluate("address => fetch(address).then(reply => reply.text())", address)
    reader = page.context.new_page()
    reader.route(re.compile("^http"), lambda route: route.abort())
    reader.set_content(exported)
    expect(reader.locator(".jp-OutputArea img:visible")).to_have_count(3)
    assert all(
        reader.locator(".jp-OutputArea img").evaluate_all("all => all.map(i => i.naturalWidth)")
    )
    assert "<img" not in reader.inner_text("body") and "4 variables" in reader.inner_text("body")
    reader.close()


def test_latex_export(unattended):
    latex, resources = LatexExporter().from_notebook_node(unattended)
    included = re.findall(r"\\adjustimage\{.*\}\{(.*\.png)\}", latex)
    assert len(included) == 3
    for name in included:
        Image.open(BytesIO(resources["outputs"][name])).verify()


def test_a_figure_has_its_own_size_before_the_pointer_wakes_it(lab):
    page = lab.open(["import pgm_widgets as pgm\npgm.infer(pgm.example('lawn')).plot()"])
    lab.run(0)
    still = page.locator(".jp-RenderedPlotly .plot-img")
    expect(still).to_be_visible()
    assert still.bounding_box()["width"] == pytest.approx(760, abs=2)
