"""The column of costs in a table of policies."""

from dataclasses import replace

from augsearch.analysis.history import History
from augsearch.report.blocks import Table
from augsearch.report.sentences import COST_EXPLAINED


def with_cost_if_it_varies(history: History, table: Table) -> Table:
    """Supervised training takes one view under any policy."""
    if history.is_supervised:
        return table.without("Cost")
    return replace(table, caption=f"{table.caption} {COST_EXPLAINED}")
