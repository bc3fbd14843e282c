import gc
import weakref

import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import pgm_widgets as pgm
from pgm_widgets.io.examples import example_text

LAWN = example_text("lawn")


@pytest.fixture(scope="module")
def loaded():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("%load_ext pgm_widgets\n%reload_ext pgm_widgets").raise_error()
    yield shell
    InteractiveShell.clear_instance()


@pytest.fixture
def shell(loaded):
    yield loaded
    # Running a cell again closes its widgets.
    loaded.run_cell("pass", cell_id="one")
    loaded.reset(new_session=False)


def run(shell, cell):
    shell.run_cell(cell, cell_id="one").raise_error()
    return shell.user_ns


def test_a_cell_binds_its_model_and_its_widget(shell):
    names = run(
        shell, f"%%pgm lawn --widget w  # it's $5\n{LAWN}observe Wet = yes\ninfer Enumeration"
    )
    assert names["lawn"] == pgm.example("lawn")
    names["w"].wait()
    assert names["w"].engine == pgm.Enumeration()
    assert names["w"].posterior["Rain"]["yes"] == pytest.approx(0.707928, abs=1e-6)


@pytest.mark.parametrize("above", ["", "# A comment\n"])
def test_a_console_waits_for_the_rest_of_a_cell(shell, above):
    assert shell.check_complete(f"{above}%%pgm m")[0] == "incomplete"
    assert shell.check_complete(f"{above}%%pgm m\nA: a, b")[0] == "incomplete"
    assert shell.check_complete(f"{above}%%pgm m\nA: a, b\n\n")[0] == "complete"


@pytest.mark.parametrize("separator", ["\f", "\u2028"])
def test_only_a_newline_ends_a_comment_in_the_header(shell, separator):
    cell = f"# one{separator}two\n%%pgm m # three{separator}four\nA: a, b"
    assert list(run(shell, cell)["m"].variables) == ["A"]


def test_a_cell_runs_within_another_magic_and_from_the_history(shell):
    assert run(shell, "%%capture\n%%pgm m\n  A: a, b")["m"].states("A") == ("a", "b")
    assert run(shell, shell.transform_cell("%%pgm m\nB: c, d"))["m"].states("B") == ("c", "d")


def test_a_cell_may_observe_a_number(shell):
    names = run(shell, f"%%pgm crop --widget w\n{example_text('crop')}observe Price = 11")
    assert names["crop"] == pgm.example("crop")
    names["w"].wait()
    assert names["w"].posterior["Subsidy"]["yes"] == pytest.approx(0.2149945, abs=1e-7)


@pytest.mark.parametrize(
    "typed",
    [
        "%%pgm m --widget=w",
        "%%pgm --widget w m\n",
        "\n# Mine\n%%pgm m --widget w\nA: a, b\n   \n\n",
        "  %%pgm m --widget w\n  A: a, b",
    ],
)
def test_the_widget_knows_its_cell_exactly_as_typed(shell, typed):
    widget = run(shell, typed)["w"]
    assert widget.cell.source(widget.document) == typed
    drawn = pgm.parse("A, B: a, b")
    assert run(shell, widget.cell.source(widget.document.update(model=drawn)))["m"] == drawn


def test_an_edit_rebinds_the_name_until_the_user_takes_it(shell):
    names = run(shell, "%%pgm m --widget w")
    names["w"].cell.bind(edited := pgm.example("lawn"))
    assert names["m"] is edited
    names["m"] = 3
    names["w"].cell.bind(pgm.example("asia"))
    assert names["m"] == 3


def test_a_mistake_shows_the_cells_line_and_no_traceback(shell, capsys):
    names = run(shell, "%%pgm m\nA: a, b")
    capsys.readouterr()
    assert not shell.run_cell("%%pgm m\nA: a, b\nobserve A = B").success
    assert capsys.readouterr().out.strip().splitlines() == [
        "ParseError: line 3: A has no state 'B'. Did you mean 'b'?",
        "    observe A = B",
        "                ^",
    ]
    assert names["m"].variables == ("A",)


@pytest.mark.parametrize(
    "cell", ["%%pgm my lawn", "%%pgm 2x", "%%pgm m --widget", "%pgm", "%pgm lwn"]
)
def test_a_wrong_first_line_is_a_usage_error(shell, cell):
    with pytest.raises(UsageError):
        run(shell, cell)


def test_the_line_magic_shows_an_expression_or_a_file(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my lawn.pgm").write_text(LAWN + "observe Wet = yes")
    names = run(shell, "import pgm_widgets as pgm\n%pgm pgm.example('asia') --widget w")
    assert names["w"].model == pgm.example("asia")
    for line in ("my lawn.pgm", "'my lawn.pgm'", str(tmp_path / "my lawn.pgm")):
        assert run(shell, f"%pgm {line} --widget w")["w"].evidence == {"Wet": "yes"}
    with pytest.raises(pgm.PGMError, match=r"my lawn\.pgm"):
        run(shell, "%pgm mylawn.pgm")


def test_running_a_cell_again_frees_the_old_widget(shell):
    widget = run(shell, f"%%pgm lawn --widget w\n{LAWN}")["w"]
    widget.wait()
    old = weakref.ref(widget)
    del widget
    run(shell, f"%%pgm lawn --widget w\n{LAWN}# changed")["w"].wait()
    gc.collect()
    assert old() is None


def completed(shell, text):
    with provisionalcompleter():
        found = shell.Completer.completions(text, len(text))
        return [text[: match.start].split("\n")[-1] + match.text for match in found]


def test_tab_completes_the_language_inside_a_cell_only(shell):
    assert completed(shell, f"%%pgm m\n{LAWN}observe Rain = y") == ["observe Rain = yes"]
    assert completed(shell, f"%%pgm m\n{LAWN}observe Wet = ") == [
        "observe Wet = no",
        "observe Wet = yes",
    ]
    assert completed(shell, "%%pgm m\nobserve prin") == ["observe prin"]
    shell.Completer.use_jedi = False
    assert "print" in completed(shell, "prin")
