"""A formula as text that can be edited term by term, with any dot written out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from audit.common import prose
from audit.formula import syntax
from audit.formula.syntax import Chain, Node, Unary
from audit.formula.terms import Terms, absorbed_name, name_of


@dataclass(frozen=True)
class Written:
    response: str
    intercept: bool
    terms: Mapping[str, str]  # the text of each, by the name that the report prints
    offsets: tuple[str, ...]
    absorbed: tuple[str, ...]

    @classmethod
    def of(cls, terms: Terms) -> Written:
        texts = {name_of(product): ":".join(map(_operand, product)) for product in terms.products}
        return cls(
            syntax.text(terms.response),
            terms.intercept,
            texts,
            tuple(map(syntax.text, terms.offsets)),
            tuple(absorbed_name(each, syntax.text) for each in terms.absorbed),
        )

    def __str__(self) -> str:
        parts = [
            *([] if self.intercept else ["0"]),
            *self.terms.values(),
            *(f"offset({each})" for each in self.offsets),
        ]
        return f"{self.response} ~ {' + '.join(parts) or 1}" + (
            f" | {' + '.join(self.absorbed)}" if self.absorbed else ""
        )

    def adding(self, *texts: str) -> Written:
        return replace(self, terms={**self.terms, **{text: text for text in texts}})

    def replacing(self, names: Sequence[str], text: str) -> Written:
        """The new term stands where the first of these did."""
        kept = {name: old for name, old in self.terms.items() if name not in names[1:]}
        return replace(
            self, terms=dict((text, text) if name == names[0] else (name, old) for name, old in kept.items())
        )

    def changes_from(self, earlier: Written) -> str:
        """As in "adding I(x^2)"."""
        old = [text for text in earlier.terms.values() if text not in self.terms.values()]
        new = prose.listing((text for text in self.terms.values() if text not in earlier.terms.values()), 4)
        terms = f"replacing {prose.listing(old, 4)} by {new}" if old and new else f"adding {new}" if new else ""
        if self.response == earlier.response:
            return terms
        return f"modelling {self.response}" + (f", and {terms}," if terms else "")


def _operand(node: Node) -> str:
    return f"({syntax.text(node)})" if isinstance(node, Chain | Unary) else syntax.text(node)
