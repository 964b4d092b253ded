"""The Jinja environment: where templates are found, and what they may call."""

import mimetypes
import traceback
import zlib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from audit.common import prose
from audit.common.errors import AuditError
from audit.records.findings import causes, worst_first
from audit.report import exhibits, selection, text
from audit.report.charts.layout import chart_of
from audit.report.numerals import day, figure
from audit.report.tables import (
    coefficients,
    comparison,
    drift,
    fit,
    headline,
    inputs,
    layout,
    monitoring,
    outcomes,
    table,
)

_TABLES = SimpleNamespace(
    comparison=comparison,
    coefficients=coefficients,
    drift=drift,
    fit=fit,
    headline=headline,
    inputs=inputs,
    monitoring=monitoring,
    outcomes=outcomes,
    evidence=table.of_evidence,
    rest=table.rest,
)
_HELPERS = {
    "prose": prose,
    "tables": _TABLES,
    "layout": layout,
    "selection": selection,
    "worst_first": worst_first,
    "causes": causes,
    "exhibits": exhibits,
    "chart_of": chart_of,
}

# A clone has its templates beside the package, and a wheel inside it.
_PACKAGE = Path(__file__).parents[2]
_BUILT_IN = (
    _PACKAGE / "installed_templates" if (_PACKAGE / "installed_templates").is_dir() else _PACKAGE.parent / "templates"
)

# Compiling the templates takes ten times as long as filling them. Jinja notices when a template changes, but not
# when the settings below do, so the cache's name follows this file.
_COMPILED = jinja2.FileSystemBytecodeCache(pattern=f"audit-{zlib.crc32(Path(__file__).read_bytes()):x}-%s.cache")


def environment(templates: str | None = None) -> jinja2.Environment:
    """A file in `templates` stands in for ours of the same name, which it can extend as "builtin/NAME"."""
    ours = jinja2.FileSystemLoader(_BUILT_IN)
    loaders = [
        jinja2.FileSystemLoader([Path(templates).resolve()] if templates else []),
        jinja2.PrefixLoader({"builtin": ours}),
        ours,
    ]
    # A plan can name templates, and running a plan must not run its author's code.
    made = (SandboxedEnvironment if templates else jinja2.Environment)(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=text.printable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        extensions=["jinja2.ext.do"],
        bytecode_cache=None if templates else _COMPILED,
    )
    made.globals |= {**_HELPERS, "asset": partial(_asset, templates)}
    made.filters |= {
        "clip": text.clip,
        "clip_formula": text.clip_formula,
        "sentence": text.sentence,
        "code_span": text.code_span,
    }
    made.filters |= {"figure": figure, "day": day}
    return made


def data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _asset(templates: str | None, name: str) -> str:
    """A file from the directory of templates, such as a logo, in a form that needs no fetching."""
    folder = Path(templates or ".").resolve()
    path = (folder / name).resolve()
    if not (path.is_relative_to(folder) and path.is_file()):
        raise AuditError(f"there is no file '{name}' in {templates}")
    return data_address(mimetypes.guess_type(name)[0] or "application/octet-stream", path.read_bytes())


@contextmanager
def blaming(templates: str | None) -> Iterator[None]:
    """Whatever goes wrong in filling a user's templates is theirs to fix, and the error says where."""
    try:
        yield
    except Exception as error:
        if templates is None:
            raise
        # Jinja rewrites tracebacks, so that their frames name templates and their lines.
        folder = Path(templates).resolve()
        stack = traceback.extract_tb(error.__traceback__)
        frames = [f for f in stack if Path(f.filename).is_relative_to(folder) and not f.filename.endswith(".py")]
        place = (
            f"The template {frames[-1].filename}, line {frames[-1].lineno}," if frames else f"A template in {templates}"
        )
        cause = str(error).rstrip(".")
        if isinstance(error, RecursionError):
            cause = 'it uses itself. To build on ours, write {% extends "builtin/NAME" %}'
        elif isinstance(error, jinja2.TemplateNotFound):
            cause = f"there is no template '{error.name}'"
        raise AuditError(f"{place} cannot be used: {cause}.") from error
