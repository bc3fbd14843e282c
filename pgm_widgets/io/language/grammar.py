"""The grammar of one line. Rows of numbers, which may be very many, are read in table_rows.py."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from lark import Lark, Token, Transformer, v_args

from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language.statements import Braces, Finding, Vector, Words
from pgm_widgets.io.language.words import BARE, QUOTED, TWINS, Word, unquote
from pgm_widgets.models.base import STUDY_ROLES

_ROLES = ("unobserved", "fitted without", *STUDY_ROLES)
# These are keywords only at the start of a line and before a name, where no name could stand.
KEYWORDS = (
    "observe", "infer", "steps", "grid", "do", "case", "task", "position", "title", "comment",
    "model", "decision", "utility", "continuous", "times", *_ROLES,
)  # fmt: skip
_KEYWORD_TERMINALS = "\n".join(
    rf"_{keyword.upper()}.2: /{keyword}(?=\s+(?:{BARE}|{QUOTED}))/i"
    for keyword in KEYWORDS
    if keyword not in _ROLES
)
_ROLE_WORDS = "|".join(_ROLES).replace(" ", r"\s+")
# With these, `normal` heads rows as a rule does. With anything else, it is an equation.
_CONSTRAINTS = r"\s*[(（]\s*(diagonal|tied)\s*([,，]\s*(diagonal|tied)\s*)?[)）]"

_GRAMMAR = rf"""
?statement: variables [_COLON words]                        -> declaration
    | variables (LINK variables)+                           -> links
    | _P _OPEN variable [_BAR variables] _CLOSE body        -> conditional
    | _DECISION variables [_COLON words]                    -> decision
    | _UTILITY variables                                    -> utility
    | _CONTINUOUS variables                                 -> continuous
    | COEFFICIENT _OPEN variables _CLOSE _EQUALS NUMBERS    -> coefficient
    | _U _OPEN variable [_BAR variables] _CLOSE body        -> utility_table
    | _FACTOR _OPEN [variables] _CLOSE body                 -> factor
    | _GRID grid_name [_COLON words]                        -> grid
    | _OBSERVE finding                                      -> observation
    | _DO finding                                           -> intervention
    | _CASE word _COLON                                     -> case
    | _INFER word [_OPEN [settings] _CLOSE]                 -> infer
    | _TASK word [_OVER variables]                          -> task
    | _STEPS word                                           -> steps
    | _TIMES words                                          -> times
    | _POSITION variable _EQUALS NUMBERS                    -> position
    | _POSITION _FACTOR _OPEN [variables] _CLOSE _EQUALS NUMBERS -> factor_position
    | _TITLE variable [_EQUALS word]                        -> title
    | _COMMENT variable [_EQUALS word]                      -> comment
    | _MODEL word                                           -> kind
    | ROLE variables                                        -> role

body: _COLON
    | _EQUALS NUMBERS
    | _EQUALS RULE [_OPEN words _CLOSE] _COLON?             -> rule

cause: variable [_EQUALS word] _COLON NUMBERS               -> items

finding: variable _EQUALS value (_COMMA value)*
?value: entry
    | _LEFT entry (_COMMA entry)* _RIGHT                    -> vector
    | _BEGIN [words] _END                                   -> allowed
    | _BEGIN likelihood (_COMMA likelihood)* _END           -> likelihoods
?entry: word
    | _UNKNOWN                                              -> unknown
likelihood: word _COLON word                                -> items

settings: setting (_COMMA setting)*                         -> items
setting: word _EQUALS literal                               -> items
?literal: constant
    | _LEFT (item (_COMMA item)*)? _RIGHT                   -> items
?item: constant
    | _LEFT constant (_COMMA constant)* _RIGHT              -> items
constant: NAME

variables: variable (_COMMA variable)*                      -> items
grid_name: variable                                         -> items
variable: word [_LEFT INDEX _RIGHT]
words: word (_COMMA word)*                                  -> items
word: NAME

{_KEYWORD_TERMINALS}
ROLE.2: /(?:{_ROLE_WORDS})(?=\s+(?:{BARE}|{QUOTED}))/i
_P.2: /P(?=\s*[(（])/i
_U.2: /U(?=\s*[(（])/i
_FACTOR.2: /factor(?=\s*[(（])/i
COEFFICIENT.2: /(?:information|potential)(?=\s*[(（])/i
_OVER: /over\b/i
RULE.2: /(?!normal\b(?!{_CONSTRAINTS}))[a-z][\w-]*+(?=\s*+([(（:：#]|$))/i
NUMBERS: /[^#\s](?:{QUOTED}|\\["']|[^#])*+/
INDEX: /[^\]］#\s][^\]］#]*/
NAME: /{BARE}|{QUOTED}/
LINK: /<->|->|--(?!>)|→/
_COMMA: /[,，、]/
_COLON: /[:：]/
_BAR: /[|｜]/
_EQUALS: /[=＝]/
_UNKNOWN: /[?？]/
_OPEN: /[(（]/
_CLOSE: /[)）]/
_LEFT: /[\[［]/
_RIGHT: /[\]］]/
_BEGIN: /[{{｛]/
_END: /[}}｝]/
%ignore /\s+|#.*/
"""

# A statement that still lacks its lines.
Head = Callable[..., say.Statement]
_CONSTANTS = {"true": True, "false": False, "none": None}


def _word(token: Token, text: str) -> Word:
    start = token.start_pos or 0
    return Word(text, start, start + len(token))


def _as(kind: Callable[..., say.Statement]) -> Callable[..., Head]:
    """Read a rule whose parts are the statement's fields, in order. An absent list is empty."""
    return lambda _, *parts: lambda lines: kind(lines, *(part or () for part in parts))


@v_args(inline=True)
class _Reader(Transformer[Token, Any]):
    declaration = _as(say.Declaration)
    grid = _as(say.GridDeclaration)
    observation = _as(say.Observation)
    intervention = _as(say.Intervention)
    case = _as(say.Case)
    infer = _as(say.Infer)
    task = _as(say.TaskChoice)
    steps = _as(say.Steps)
    times = _as(say.Times)
    position = _as(say.Position)
    factor_position = _as(say.FactorPosition)
    kind = _as(say.Kind)

    def NUMBERS(self, token: Token) -> Word:
        return _word(token, token.value)

    def items(self, *items: Any) -> tuple[Any, ...]:
        return items

    def word(self, token: Token) -> Word:
        return _word(token, unquote(token.value))

    def variable(self, name: Word, index: Token | None) -> Word:
        if index is None:
            return name
        return name._replace(at="".join(index.translate(TWINS).replace("−", "-").split()))

    def links(self, *parts: Any) -> Head:
        signs = tuple(_word(sign, sign.replace("→", "->")) for sign in parts[1::2])
        return partial(say.Links, groups=parts[::2], signs=signs)

    def role(self, keyword: Token, variables: Words) -> Head:
        return partial(say.Role, keyword=" ".join(keyword.lower().split()), variables=variables)

    def conditional(self, child: Word, parents: Words | None, body: dict[str, Any]) -> Head:
        return partial(say.Table, conditional=True, scope=(*(parents or ()), child), **body)

    def decision(self, variables: Words, states: Words | None) -> Head:
        return partial(say.Declaration, variables=variables, states=states or (), kind="decision")

    def utility(self, variables: Words) -> Head:
        return partial(say.Declaration, variables=variables, states=(), kind="utility")

    def continuous(self, variables: Words) -> Head:
        return partial(say.Declaration, variables=variables, states=(), kind="continuous")

    def coefficient(self, keyword: Token, scope: Words, numbers: Word) -> Head:
        return partial(say.Coefficient, keyword=keyword.lower(), scope=scope, numbers=numbers)

    def utility_table(self, child: Word, parents: Words | None, body: dict[str, Any]) -> Head:
        return partial(self.conditional(child, parents, body), is_utility=True)

    def factor(self, scope: Words | None, body: dict[str, Any]) -> Head:
        return partial(say.Table, conditional=False, scope=scope or (), **body)

    def body(self, numbers: Word | None = None) -> dict[str, Any]:
        return {"numbers": numbers}

    def rule(self, token: Token, arguments: Words | None) -> dict[str, Any]:
        name = token.lower().replace("-", "_")
        return {"rule": _word(token, name), "arguments": arguments or ()}

    def title(self, first: Word, second: Word | None, keyword: str = "title") -> Head:
        variable, text = (first, second) if second else (None, first)
        return partial(say.Label, keyword=keyword, variable=variable, text=text)

    def comment(self, first: Word, second: Word | None) -> Head:
        return self.title(first, second, "comment")

    def finding(self, variable: Word, *values: Any) -> Finding:
        return Finding(variable, values)

    def unknown(self) -> None:
        return None

    def vector(self, *entries: Word | None) -> Vector:
        return Vector(entries)

    def allowed(self, states: Words | None) -> Braces:
        return Braces(states or ())

    def likelihoods(self, *pairs: tuple[Word, Word]) -> Braces:
        return Braces(*zip(*pairs, strict=True))

    def constant(self, token: Token) -> Any:
        if token.lower() in _CONSTANTS:
            return _CONSTANTS[token.lower()]
        for number in (int, float):
            try:
                return number(token)
            except ValueError:
                continue
        return unquote(token.value)


@cache
def parser() -> Lark:
    starts = ["statement", "finding", "cause"]
    return Lark(_GRAMMAR, parser="lalr", start=starts, transformer=_Reader())
