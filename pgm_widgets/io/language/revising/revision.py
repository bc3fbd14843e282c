"""A text under revision. Whatever is replaced or removed, its comments stay."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language.script import each, read_lines
from pgm_widgets.io.language.statements import INDENT, Script, Statement, depth_of, indent_of
from pgm_widgets.io.language.words import code_end

S = TypeVar("S", bound=Statement)
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

# Where a new statement goes: its paragraph, and its place in that paragraph.
_RANKS = {
    say.Kind: (1, 0), say.GridDeclaration: (1, 1), say.Declaration: (1, 2), say.Links: (1, 3),
    say.Role: (1, 9),
    say.Table: (2, 0), say.Coefficient: (2, 1),
    say.Observation: (3, 0), say.Intervention: (3, 1), say.Steps: (3, 2), say.TaskChoice: (3, 3),
    say.Infer: (3, 4), say.Times: (3, 5),
    say.Case: (4, 0), say.Label: (5, 0), say.Position: (6, 0), say.FactorPosition: (7, 0),
}  # fmt: skip


def comment_of(line: str) -> str:
    return line[code_end(line) :].strip() if "#" in line else ""


def with_code(line: str, code: str) -> str:
    """`code` followed by the comment of `line`, in its old column if there is room."""
    if not (comment := comment_of(line)):
        return code
    column = len(line.rstrip()) - len(comment)
    return (code + " " * min(2, column - code_end(line))).ljust(column) + comment


def spliced(line: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """`line` with each span, given by its start and end, replaced."""
    pieces, done = [], 0
    for start, end, text in sorted(edits):
        pieces += [line[done:start], text]
        done = end
    return with_code(line, "".join(pieces) + line[done : code_end(line)]) if pieces else line


class Revision:
    def __init__(self, script: Script) -> None:
        self._script = list(script)
        self._changes: dict[Statement, list[Statement]] = {}

    @property
    def script(self) -> list[Statement]:
        if self._changes:
            script: list[Statement] = []
            after_gap = False
            for statement in self._script:
                # A paragraph that has gone takes its blank line along.
                if after_gap and _is_blank(statement) and script and _is_blank(script[-1]):
                    script.pop()
                new = self._changes.get(statement, [statement])
                script += new
                after_gap = not new
            self._script, self._changes = script, {}
        return self._script

    def each(self, kind: type[S]) -> list[S]:
        return each(self.script, kind)

    def edit(self, statement: Statement, lines: Sequence[str]) -> Statement:
        """Put exactly `lines` in the place of `statement`, and return the first new statement."""
        if tuple(lines) == statement.lines:
            return statement
        self._changes[statement] = read_lines(list(lines))
        return self._changes[statement][0]

    def swap(self, statement: Statement, new: Statement) -> None:
        self._changes[statement] = [new]

    def replace(self, statement: Statement, lines: Sequence[str]) -> None:
        """Put freshly written `lines`, or none, in the place of `statement`."""
        new = [statement.indent + line for line in lines]
        if new:
            new[0] = with_code(statement.lines[0], new[0])
        lost = Counter(map(comment_of, statement.lines)) - Counter(map(comment_of, new[:1]))
        new += [statement.indent + comment for comment in lost.elements() if comment]
        self._changes[statement] = read_lines(new)

    def remove(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self.replace(statement, [])

    def add(self, lines: Sequence[str]) -> None:
        """Put statements of one kind after the last of that kind, or where such belong."""
        if not lines:
            return
        script, new = self.script, read_lines(list(lines))
        rank = _rank(new[0])
        ranks = {at: _rank(old) for at, old in enumerate(script) if type(old) is not Statement}
        alike = [at for at in ranks if ranks[at] == rank]
        earlier = alike or [at for at in ranks if ranks[at] < rank]
        if earlier or ranks:
            place = earlier[-1] + 1 if earlier else min(ranks)
            neighbour = script[place - 1 if earlier else place]
            if neighbour.indent:
                new = read_lines([neighbour.indent + line for line in lines])
            if _rank(neighbour)[0] != rank[0]:
                new.insert(0 if earlier else len(new), Statement(("",)))
        else:
            place = max((at + 1 for at, old in enumerate(script) if not _is_blank(old)), default=0)
        script[place:place] = new

    def align(
        self,
        kind: type[S],
        wanted: Mapping[K, V],
        said: Callable[[S], tuple[K, object]],
        write: Callable[[K, V], str],
    ) -> None:
        """Make the statements of `kind` say `wanted`, with one statement for each key."""
        missing = dict(wanted)
        for statement in self.each(kind):
            key, value = said(statement)
            if key not in missing:
                self.remove([statement])
            elif missing.pop(key) != value:
                self.replace(statement, [write(key, wanted[key])])
        self.add([write(key, value) for key, value in missing.items()])

    def align_one(
        self,
        kind: type[S],
        wanted: V | None,
        said: Callable[[S], object],
        write: Callable[[V], str],
    ) -> None:
        """The same for a kind of which a text has at most one. None removes it."""
        only = {} if wanted is None else {None: wanted}
        self.align(kind, only, lambda old: (None, said(old)), lambda _, value: write(value))

    def move_after(self, statement: Statement, anchor: Statement) -> None:
        self._changes[statement] = []
        self._changes.setdefault(anchor, [anchor]).append(statement)

    def finished(self) -> list[Statement]:
        """The statements, none of which is so far indented as to be taken for a row."""
        script, block = self.script, None
        for place, statement in enumerate(script):
            if type(statement) is Statement:
                continue
            if block and depth_of(statement.indent) > depth_of(block.indent):
                head, *rows = statement.lines
                [statement] = read_lines([block.indent + head.lstrip(), *rows])
                script[place] = statement
            block = statement if statement.takes_rows else None
        return script


def row_indent(statement: Statement) -> str:
    rows = statement.rows
    return indent_of(statement.lines[rows[0]]) if rows else statement.indent + INDENT


def without_code(line: str) -> list[str]:
    """What stays of a row that is dropped."""
    return [indent_of(line) + comment] if (comment := comment_of(line)) else []


def _rank(statement: Statement) -> tuple[int, int]:
    if isinstance(statement, say.Label) and statement.variable is None:
        return 0, 0
    return _RANKS[type(statement)]


def _is_blank(statement: Statement) -> bool:
    return not statement.lines[0].strip()
