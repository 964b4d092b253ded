"""Stata, SAS and SPSS files, through ReadStat."""

from pathlib import Path

import pyreadstat

from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells.stored import Cells, Texts, from_value_labels, spell
from audit.tables.formats.frames import PandasFrame
from audit.tables.table import Numbers

_READERS = {
    "Stata": pyreadstat.read_dta,
    "SAS": pyreadstat.read_sas7bdat,
    "SAS transport": pyreadstat.read_xport,
    "SPSS": pyreadstat.read_sav,
}


class Statistical(PandasFrame):
    def __init__(self, path: Path, kind: str, reading: Reading) -> None:
        try:
            with path.open("rb") as file:
                frame, metadata = _READERS[kind](file, encoding=reading.encoding)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
            hint = " Name its encoding with --encoding." if isinstance(error, UnicodeError) else ""
            raise AuditError(f"Cannot read {path.name} as a {kind} file: {str(error).rstrip('.')}.{hint}") from error
        super().__init__(path.name, frame, reading)
        self._value_labels = [metadata.variable_value_labels.get(name) for name in frame.columns]

    def column(self, position: int) -> Cells:
        cells = super().column(position)
        labels = self._value_labels[position]
        if not labels or not isinstance(cells, Numbers) or cells.is_date:
            return cells
        cells = from_value_labels(cells.values, labels)
        if isinstance(cells, Texts) and cells.coded is not None:
            codes = map(spell, cells.coded.tolist())
            self.stored_codes[self.header[position]] = dict(zip(cells.words.cleaned, codes, strict=True))
        return cells
