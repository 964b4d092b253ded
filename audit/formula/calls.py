from audit.formula import syntax
from audit.formula.functions import function_of
from audit.formula.parser import parse_expression


def calls(expression: str, *functions: str) -> bool:
    """Whether it uses any of these functions, at any depth."""
    return any(function_of(node) in functions for node in syntax.walk(parse_expression(expression)))
