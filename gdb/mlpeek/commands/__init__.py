"""What each `ml` command does: views in, a report out."""

from mlpeek.commands import finding, graph, relocate, save, values, watching, why

COMMANDS = (
    values.PRINT,
    values.STATS,
    save.SAVE,
    finding.LIST,
    finding.SCAN,
    relocate.RELOCATE,
    graph.GRAPH,
    why.WHY,
    *watching.COMMANDS,
)
