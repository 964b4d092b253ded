"""Text to syntax tree."""

import math
import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from audit.common import limits
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.syntax import PRECEDENCE, Call, Chain, Constant, Dot, Name, Node, Unary

_TOKEN = re.compile(
    r"""(?P<space>\s+)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
    | (?:(?:splines|stats|base|dplyr|lubridate)::)?(?P<word>[\w.][\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*)
    | `(?P<column>[^`]+)`
    | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<symbol>\*\*|//|%in%|%/%|%%|&&|\|\||[<>=!]=|[-+*/^:~<>=!&|%(),\[\]{}])""",
    re.VERBOSE | re.DOTALL,
)
# What a word processor makes of a formula.
_TYPESET = {"−": "-", "–": "-", "\u223c": "~", "“": '"', "”": '"', "\u2018": "'", "’": "'"}
# The methods of a pandas column, as the functions that they stand for.
_METHODS = {
    **{name: name for name in ("mean", "median", "min", "max", "quantile", "abs", "round", "clip", "diff")},
    **{name: name for name in ("isna", "isnull", "notna", "notnull", "isin", "between", "astype")},
    "std": "sd",
    "shift": "lag",
    "pow": "power",
}
_MODULES = ("np", "numpy", "pd")


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Parser:
    def __init__(self, source: str) -> None:
        if len(source) > limits.FORMULA_CHARACTERS:
            raise AuditError(f"It has {len(source):,} characters; the limit is {limits.FORMULA_CHARACTERS:,}.")
        self.tokens = _tokens(source)
        self.at = 0
        self.depth = 0

    def peek(self, ahead: int = 0) -> _Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def accept(self, symbol: str) -> bool:
        found = self.peek()[:2] == ("symbol", symbol)
        self.at += found
        return found

    def refuse(self, expected: str) -> NoReturn:
        token = self.peek()
        before = self.tokens[self.at - 1]
        if token.kind == "end":
            raise AuditError(f"It ends where {expected} should follow.")
        hint = ""
        if token.text in ("AND", "OR", "IN", "NOT"):
            hint = f" Write '{token.text.lower()}' in lower case."
        elif before.kind == "word" and token.kind in ("word", "number"):
            hint = f" For a name with a space, write {before.text}_{token.text} or `{before.text} {token.text}`."
        elif token.text == "=":
            hint = " Write ~ after the response, and == to compare."
        raise AuditError(f"Expected {expected} at character {token.position + 1}, but found '{token.text}'.{hint}")

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.refuse(f"'{symbol}'")

    def finish(self) -> None:
        if self.peek().kind != "end":
            self.refuse("an operator")

    def operator(self) -> str:
        token = self.peek()
        if token[:2] == ("word", "not") and self.peek(1)[:2] == ("word", "in"):
            return "not in"
        symbol = {"&&": "&", "||": "|"}.get(token.text, token.text)
        return symbol if token.kind in ("symbol", "word") else ""

    def expression(self, loosest: int = syntax.OR) -> Node:
        outside = self.depth
        self.descend()
        node = self.prefixed()
        while (level := PRECEDENCE.get(self.operator(), -1)) >= loosest:
            operands = [node]
            operators = []
            while PRECEDENCE.get(symbol := self.operator()) == level:
                self.at += len(symbol.split())
                operators.append(symbol)
                operands.append(self.expression(min(level + 1, syntax.POWER)))
            node = Chain(tuple(operands), tuple(operators))
        self.depth = outside
        return node

    def descend(self) -> None:
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH:
            raise AuditError(f"It is nested more than {limits.FORMULA_DEPTH} deep, which is the limit.")

    def prefixed(self) -> Node:
        for sign in "-+":
            if self.accept(sign):
                return Unary(sign, self.expression(syntax.SIGN))
        if self.peek()[:2] in (("symbol", "!"), ("word", "not")):
            self.at += 1
            return Unary("!", self.expression(syntax.NOT))
        return self.with_methods(self.atom())

    def with_methods(self, node: Node) -> Node:
        while self.peek().text[:1] == "." and self.peek().text[1:] in _METHODS and self.peek(1).text == "(":
            name = self.peek().text[1:]
            self.at += 2
            self.descend()
            node = self.method(node, name)
        return node

    def method(self, owner: Node, name: str) -> Call:
        call = self.call(_METHODS[name], ")")
        return Call(call.function, (owner, *call.arguments), call.keywords)

    def atom(self) -> Node:
        if self.accept("("):
            group = self.call("c", ")")
            return group.arguments[0] if len(group.arguments) == 1 and not group.keywords else group
        if self.accept("["):
            return self.call("c", "]")
        if self.accept("{"):
            return self.call("I", "}")
        kind, word, _ = self.peek()
        if kind in ("symbol", "end"):
            self.refuse("a column, a number or a function")
        self.at += 1
        if kind == "number":
            if not math.isfinite(float(word)):
                raise AuditError(f"The number {word} is too large.")
            return Constant(float(word))
        if kind == "string":
            return Constant(re.sub(r"\\(.)", r"\1", word[1:-1]))
        return Name(word) if kind == "column" else self.word(word)

    def word(self, word: str) -> Node:
        if self.accept("("):
            owner, _, last = word.rpartition(".")
            if owner and owner not in _MODULES and last in _METHODS:
                return self.method(Name(owner), last)
            match call := self.call(word, ")"):
                case Call("Q", (Constant(str(name)),), ()):
                    return Name(name)
            return call
        if word in syntax.LITERALS:
            return Constant(syntax.LITERALS[word])
        return Dot() if word == "." else Name(word)

    def call(self, function: str, closer: str) -> Call:
        arguments: list[Node] = []
        keywords: list[tuple[str, Node]] = []
        while not self.accept(closer):
            if self.peek().kind == "word" and self.peek(1)[:2] == ("symbol", "="):
                key = self.peek().text
                self.at += 2
                keywords.append((key, self.expression()))
            else:
                arguments.append(self.expression())
            if not self.accept(","):
                self.expect(closer)
                break
        return Call(function, tuple(arguments), tuple(keywords))


def _tokens(source: str) -> list[_Token]:
    plain = source.translate(str.maketrans(_TYPESET))
    tokens = []
    position = 0
    while position < len(source):
        # Quoted names keep their dashes and apostrophes.
        found = _TOKEN.match(source, position) or _TOKEN.match(plain, position)
        if found is None or found.lastgroup is None:
            character = source[position]
            cause = "is never closed" if character in "`'\"" else "is not allowed outside backticks"
            hint = " Name a column without its table: x, not data$x." if character == "$" else ""
            raise AuditError(f"The {character!r} at character {position + 1} {cause}.{hint}")
        if found.lastgroup != "space":
            tokens.append(_Token(found.lastgroup, found[found.lastgroup], position))
        position = found.end()
    return [*tokens, _Token("end", "", position)]


@lru_cache(maxsize=4_096)
def parse_expression(source: str) -> Node:
    parser = _Parser(source)
    node = parser.expression()
    parser.finish()
    return node


def parse_sides(source: str) -> tuple[Node, Node]:
    parser = _Parser(source)
    symbols = [token.text for token in parser.tokens if token.kind == "symbol"]
    if symbols.count("~") != 1 or parser.accept("~"):
        raise AuditError("It needs a response, one ~ and the predictors, as in 'y ~ x + z'.")
    response = parser.expression()
    parser.expect("~")
    predictors = parser.expression()
    parser.finish()
    return response, predictors
