"""The data as a DataSummary record."""

from collections.abc import Mapping
from typing import get_args

from audit.common.arrays import Mask
from audit.records.figures import Figure
from audit.records.plan import DateOrder
from audit.records.report import ColumnSummary, DataSummary
from audit.tables.table import Table


def summarise_data(
    table: Table,
    in_scope: Mask,
    dropped: Mapping[str, int],
    scope: str | None,
    columns: list[ColumnSummary],
    figures: list[Figure],
) -> DataSummary:
    """`dropped` counts the table's rows that were not used, by reason."""
    orders = {each.value for each in table.inferred if each.topic == "date order"}
    return DataSummary(
        name=table.name,
        sha256=table.sha256,
        rows_read=table.rows,
        rows_in_scope=int(in_scope.sum()),
        rows_used=table.rows - sum(dropped.values()),
        dropped=dict(dropped),
        skipped=dict(table.dropped),
        scope=scope,
        inferred=list(map(str, table.inferred)),
        date_order=next((order for order in get_args(DateOrder) if order in orders), None),
        frequency=next((each.value for each in table.inferred if each.topic == "frequency"), None),
        columns=columns,
        figures=figures,
    )
