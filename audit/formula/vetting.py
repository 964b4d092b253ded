"""A syntax tree checked against the list of functions, before any data is read."""

from audit.common.errors import AuditError, did_you_mean
from audit.formula import syntax
from audit.formula.functions import PARAMETERS, arguments, constant, constants, function_of, switch
from audit.formula.syntax import Call, Chain, Constant, Name, Node, Unary

# Parameters that take data; the others take constants.
_DATA_PARAMETERS = {"x", "y", "base", "exponent", "digits", "low", "high", "test", "yes", "no"}
_CASTS = {"int": "as.integer", "float": "as.numeric", "str": "C", "category": "C"}
_ONE_CODING = (
    "Only treatment coding is offered; another coding changes the coefficients, not the fit. "
    "Write C(x), or C(x, Treatment('a')) to choose the reference."
)
_FIXES = {
    **dict.fromkeys(("Sum", "Helmert", "Diff", "Poly", "ordered"), _ONE_CODING),
    **dict.fromkeys(("contr.sum", "contr.helmert", "contr.poly", "contr.diff", "contr.SAS"), _ONE_CODING),
    **dict.fromkeys(("cr", "cs", "rcs", "s", "lo"), "Use ns(x, df=4) for a natural spline."),
    **dict.fromkeys(("qcut", "ntile"), "Use cut(x, c(...)) with the break points."),
    "interaction": "Write a:b.",
    "exp10": "Write I(10^x).",
    "seq": "List the values, as in c(10, 20, 30).",
    "lead": "A model cannot read later rows. Lag the other columns.",
    "np.diff": "Use diff(), which follows the declared time order.",
}


def vet(node: Node) -> Node:
    """The tree with its settings as constants, or an error if it calls anything that is not on the list."""
    return syntax.rewrite(node, _vetted)


def _vetted(node: Node) -> Node:
    function = function_of(node)
    if not isinstance(node, Call) or function == "c":
        return node
    if function not in PARAMETERS or node.function in _FIXES:
        raise AuditError(f"The function {node.function}() is not allowed.{_mend(node)}")
    if function in ("min", "max") and len(node.arguments) > 1:
        raise AuditError(f"{node.function}() gives one number for a whole column. For each row, use p{function}().")
    given = arguments(node)
    if function == "woe" and given.keys() - {"x", "breaks"}:
        raise AuditError(
            "woe() learns its own values. Give a column, and at most its breaks, as in woe(age, c(25, 60))."
        )
    if "na.rm" in given:
        switch(node, "na.rm", default=True)
    if (plain := _in_plain_terms(function, given)) is not None:
        return plain
    if function == "relevel" or node.function == "contr.treatment":
        _refuse_position(node, given.get("ref") or given.get("reference"))
    settings = [value for key, value in given.items() if key not in _DATA_PARAMETERS]

    def settled(value: Node) -> Node:
        return _setting(value, function) if any(value is setting for setting in settings) else value

    keywords = tuple((key, settled(value)) for key, value in node.keywords)
    return Call(node.function, tuple(map(settled, node.arguments)), keywords)


def _mend(call: Call) -> str:
    function = function_of(call)
    if fix := _FIXES.get(call.function) or _FIXES.get(function):
        return f" {fix}"
    return did_you_mean(function, PARAMETERS) or f" The functions are {', '.join(sorted(PARAMETERS, key=str.lower))}."


def _in_plain_terms(function: str, given: dict[str, Node]) -> Node | None:
    """What a function stands for, if it is only another spelling."""
    match function:
        case "as.Date":
            return given["x"]
        case "notna":
            return Unary("!", Call("is.na", (given["x"],)))
        case "between":
            return Chain((given["low"], given["x"], given["high"]), ("<=", "<="))
        case "isin":
            return Chain((given["x"], given["values"]), ("in",))
        case "astype":
            if (kind := syntax.text(given["type"]).strip('"')) not in _CASTS:
                raise AuditError(f"astype() takes one of {', '.join(_CASTS)}, not {kind}.")
            return Call(_CASTS[kind], (given["x"],))
    return None


def _refuse_position(call: Call, reference: Node | None) -> None:
    """To R, a number here is a position among the levels; to many who type it, it is the level."""
    if reference is not None and isinstance(constant(reference), float):
        raise AuditError(
            f"In {syntax.text(call)}, the number could be a level or its position. "
            f"Give the level in quotes, as in '{syntax.text(reference)}'."
        )


def _setting(value: Node, function: str) -> Node:
    if isinstance(value, Name) and function == "C":
        if function_of(Call(value.name, ())) != "Treatment":
            raise AuditError(f"{value.name} cannot code a factor here. {_ONE_CODING}")
        return Call("Treatment", ())
    if function_of(value) != "Treatment":
        constants(value)
    return syntax.rewrite(value, lambda part: Constant(constant(part)) if isinstance(part, Name) else part)
