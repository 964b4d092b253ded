"""The data as a DataSummary record."""

from collections import Counter
from collections.abc import Mapping, Sequence

from audit.common.arrays import Mask
from audit.records.encoding import Encoding
from audit.records.figures import Figure
from audit.records.report import ColumnSummary, DataSummary
from audit.tables.cells.spelling import quoted
from audit.tables.table import Numbers, Table


def summarise_data(
    table: Table,
    in_scope: Mask,
    dropped: Mapping[str, int],
    scope: str | None,
    columns: list[ColumnSummary],
    figures: list[Figure],
    encodings: Sequence[Encoding] = (),
) -> DataSummary:
    """`dropped` counts the table's rows that were not used, by reason."""
    return DataSummary(
        name=table.name,
        sha256=table.sha256,
        rows_read=table.rows,
        rows_in_scope=int(in_scope.sum()),
        rows_used=table.rows - sum(dropped.values()),
        dropped=dict(dropped),
        skipped=dict(Counter(table.dropped).most_common()),
        scope=scope,
        inferred=list(map(str, table.inferred)),
        assumed=[
            *_events(encodings),
            *_trends(encodings, table),
            *(str(each) for each in table.inferred if each.debatable),
        ],
        date_order=table.date_order,
        frequency=next((each.value for each in table.inferred if each.topic == "frequency"), None),
        columns=columns,
        figures=figures,
    )


def _events(encodings: Sequence[Encoding]) -> list[str]:
    modelled = dict.fromkeys((each.response, each.classes) for each in encodings)
    return [
        f"The event modelled is {response} = {quoted(classes[1])}, against {quoted(classes[0])}."
        for response, classes in modelled
        if classes and classes not in (("0", "1"), ("False", "True"))
    ]


def _trends(encodings: Sequence[Encoding], table: Table) -> list[str]:
    names = dict.fromkeys(
        each.columns[0]
        for encoding in encodings
        for each in encoding.variables
        if each.columns == (each.name.strip("`"),)
    )
    columns = {name: table.columns.get(name) for name in names}
    return [
        f"The date {name} is modelled as a trend, with a coefficient per day."
        for name, column in columns.items()
        if isinstance(column, Numbers) and column.is_date
    ]
