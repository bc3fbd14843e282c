"""`%%pgm` and `%pgm`, which `%load_ext pgm_widgets` installs, and Tab completion in `%%pgm`."""

import io
import json
import re
from functools import partial
from keyword import iskeyword
from pathlib import Path
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher
from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import cell_magic
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from pgm_widgets.core.errors import ParseError, suggestion
from pgm_widgets.core.garbage import uncollected
from pgm_widgets.io.document import Document
from pgm_widgets.io.language.completion import complete
from pgm_widgets.io.language.hints import likely_typos
from pgm_widgets.io.language.words import code_end
from pgm_widgets.models.base import Model
from pgm_widgets.widgets.shell.call import call_of_magic
from pgm_widgets.widgets.shell.history import Cell, DocumentCard
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.show import show

# A cell down to the end of its `%%pgm` line. Blank lines and comments may stand above that.
_HEADER = re.compile(r"(?P<above>(?:[^\S\n]*+(?:#.*)?\n)*+)[^\S\n]*%%pgm(?:[^\S\n].*)?(?:\n|\Z)")
_WIDGET_OPTION = re.compile(r"(?:^|\s)--widget(?:=|\s+)(\S+)")
_USAGE = "Begin a cell with %%pgm NAME [--widget W], or show a model with %pgm EXPRESSION or FILE."


@magics_class
class ModelMagics(Magics):
    shell: InteractiveShell
    _running_cell = ""

    @no_var_expand
    @line_cell_magic
    def pgm(self, line: str, cell: str | None = None) -> None:
        """Show a probabilistic graphical model, on which to click evidence.

        %%pgm NAME [--widget W]
            Read the cell in the model language, and bind the model to NAME and the widget to W:

                %%pgm lawn
                Rain, Wet: no, yes
                P(Rain) = 0.8, 0.2
                P(Wet | Rain):
                    no:  0.9, 0.1
                    yes: 0.2, 0.8
                observe Wet = yes

            Run an empty %%pgm cell to draw a model with the mouse.

        %pgm EXPRESSION [--widget W]
            Show a model that Python holds, or a model file. More arguments of show may follow:

                %pgm "alarm.bif", evidence={"BP": "LOW"}
        """
        code = line[: code_end(line)]
        widget_names = [_checked_name(name) for name in _WIDGET_OPTION.findall(code)]
        argument = _WIDGET_OPTION.sub("", code).strip()
        if cell is None:
            self._display(self._show_line(argument), widget_names)
            return
        with uncollected():
            widget = self._show_cell(argument and _checked_name(argument), line, cell)
            self._display(widget, widget_names)

    def note_cell(self, info: ExecutionInfo) -> None:
        self._running_cell = info.raw_cell or ""

    def _display(self, widget: Any, names: list[str]) -> None:
        self.shell.user_ns.update(dict.fromkeys(names, widget))
        display(widget)

    def _show_cell(self, name: str, line: str, body: str) -> Any:
        # Writing back needs the text as it was typed, with its header and its last line's end.
        typed, header = self._running_cell, f"%%pgm {line}\n"
        if (match := _HEADER.match(typed)) and _same_words(typed[match.end() :], body):
            header, body = match[0], typed[match.end() :]
        try:
            document = Document.parse(body)
        except ParseError as error:
            error.line += header.count("\n")
            raise
        namespace, bound = self.shell.user_ns if name else {}, [document.model]
        namespace[name] = document.model
        widget = show(document)
        with widget.changing():
            widget.cell = Cell(header, partial(_rebind, namespace, name, bound))
            for typo in likely_typos(document.model):
                widget.notify(typo, "warning")
        return widget

    def _show_line(self, argument: str) -> Any:
        code = self._as_python(argument)
        arguments, keywords = self.shell.ev(f"(lambda *given, **named: (given, named))({code})")
        widget = show(*arguments, **keywords)
        if isinstance(widget, DocumentCard):
            widget.feature(Saving).made_by(call_of_magic(argument, code, show))
        return widget

    def _as_python(self, argument: str) -> str:
        namespace = self.shell.user_ns
        if not argument:
            raise UsageError(_USAGE)
        first = re.split(r"\W", argument)[0]
        if first not in namespace and argument.isidentifier():
            models = (name for name, value in namespace.items() if isinstance(value, Model))
            hint = suggestion(argument, (name for name in models if not name.startswith("_")))
            raise UsageError(f"There is no model named {argument!r}.{hint}")
        could_be_path = re.fullmatch(r"[^()'\"]{1,250}\.\w+", argument)
        if could_be_path and (first not in namespace or Path(argument).is_file()):
            return json.dumps(argument, ensure_ascii=False)
        return argument


def _same_words(one: str, other: str) -> bool:
    return one == other or one.split() == other.split()


def _checked_name(name: str) -> str:
    if not name.isidentifier() or iskeyword(name):
        raise UsageError(f"{name!r} cannot be a Python name. {_USAGE}")
    return name


def _rebind(namespace: dict[str, Any], name: str, bound: list[Model], model: Model) -> None:
    """Follow an edit, unless the user has since given the name to something else."""
    if namespace.get(name) is bound[0]:
        namespace[name] = bound[0] = model


def _from_header_on(lines: list[str]) -> list[str]:
    """IPython refuses a cell magic with a comment above it, and ends a line at a form feed."""
    match = _HEADER.match(text := "".join(lines))
    if not match:
        return lines
    return io.StringIO(text[match.end("above") :].lstrip(), newline="").readlines()


def _as_call(lines: list[str]) -> list[str]:
    """A `%%pgm` cell as Python, ahead of IPython's own tidying, which is slow on a long one."""
    if not (lines and _HEADER.match(lines[0])):
        return lines
    # IPython refuses an empty body, and would search a result of one line for more magics.
    return [*cell_magic([lines[0], *(lines[1:] or ["\n"])]), "\n"]


# A console asks whether a cell is finished, which the call would always seem to be.
_as_call.has_side_effects = True  # type: ignore[attr-defined]


@context_matcher(priority=100, identifier="pgm_widgets")
def _completions(context: CompletionContext) -> Any:
    text = context.full_text
    above = text.split("\n")[: context.cursor_line]
    cursor = sum(map(len, above)) + len(above) + context.cursor_position
    match = _HEADER.match(text)
    if not match or cursor < match.end() or not match[0].endswith("\n"):
        return {"completions": []}
    begun, found = complete(text[match.end() : cursor], text[cursor:])
    # IPython falls back on Python's names when a matcher offers nothing.
    completions = [SimpleCompletion(word.text, type=word.kind) for word in found]
    return {
        "completions": completions or [SimpleCompletion(begun, type="text")],
        "matched_fragment": begun,
        "suppress": True,
        "ordered": True,
    }


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What `%load_ext pgm_widgets` runs: it adds the magics and their completion."""
    is_loaded = _as_call in shell.input_transformers_cleanup
    if not is_loaded:
        magics = ModelMagics(shell)
        shell.register_magics(magics)
        shell.events.register("pre_run_cell", magics.note_cell)
        shell.input_transformers_cleanup[:0] = _from_header_on, _as_call
        shell.Completer.custom_matchers.append(_completions)
