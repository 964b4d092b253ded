"""Users' text, made fit for each kind of document."""

import re
from itertools import accumulate
from unicodedata import east_asian_width

from markupsafe import Markup, escape

# What XML forbids, what breaks a line, and what would reverse the text around it.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_KEY = re.compile(r"`([a-z_]+|(?:audit |--)[\w =-]+)`")
_WORDS = re.compile(rf"\(?{_KEY.pattern}[.,;:)]*(?!\S)|\S+")
_HARMLESS = re.compile(r"[<>=+,;:-]|\(?(?!.*(?:www\.|\bGH-\d|\b_|_\b))[\w.,'’²×−–…+-]+%?\)?[.,;:?]?", re.IGNORECASE)


def printable(value: object) -> object:
    return _CONTROLS.sub(" ", value) if type(value) is str else value


def breadth(text: str) -> int:
    """In Latin characters."""
    return len(text) if text.isascii() else sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def clip(text: str, most: int) -> str:
    """Cut in the middle, because long labels tend to differ at their ends."""
    if breadth(text) <= most:
        return text
    kept = max(2, (most - 1) * len(text) // breadth(text))
    return f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"


def clip_formula(formula: str, most: int) -> str:
    """Whole terms are left out of the middle. Only a single term that is too long is cut."""
    if breadth(formula) <= most:
        return formula
    depths = list(accumulate(1 if letter in "([" else -1 if letter in ")]" else 0 for letter in formula))
    starts = [
        found.start()
        for found in re.finditer(r"[+|]", formula)
        if not depths[found.start()] and not formula.count("`", 0, found.start()) % 2
    ]
    last = formula[starts[-1] :] if starts else ""
    for ending in (f" + … {last}", " + …"):
        for start in reversed([start for start in starts if start < most]):
            if breadth(shown := formula[:start].rstrip() + ending) <= most:
                return shown
    return clip(formula, most)


def sentence(text: str) -> Markup:
    """For HTML: plan keys as code, true minus signs, and no break inside "p < 0.001"."""
    text = re.sub(r"(?<![^\s(])-(?=\d)", "−", str(printable(text)))
    text = re.sub(r"\b([prC]) ([<=]) ", "\\1\u00a0\\2\u00a0", text)
    return Markup(_KEY.sub(r"<code>\1</code>", str(escape(text))))


def code_span(text: str) -> Markup:
    """Markdown in which nothing is interpreted."""
    text = str(printable(text))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return Markup(f"{fence} {text} {fence}" if "`" in text else f"`{text}`")


def inert_markdown(value: object) -> str:
    """Any word that is more than plain goes in a code span. Backslashes would not stop @mentions and #references."""
    if isinstance(value, Markup):
        return value

    def inert(word: re.Match[str]) -> str:
        if word[1] or _HARMLESS.fullmatch(word[0]):
            return word[0]
        bare = word[0].rstrip(".,;:") or word[0]
        return str(code_span(bare)) + word[0][len(bare) :]

    return _WORDS.sub(inert, str(printable(str(value))))
