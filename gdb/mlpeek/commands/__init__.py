"""What each `ml` command does: views in, a report out."""

from mlpeek.commands import (
    diff,
    doctor,
    finding,
    graph,
    layouts,
    objects,
    plot,
    relocate,
    save,
    tracing,
    trees,
    values,
    watching,
    why,
)

COMMANDS = (
    values.PRINT,
    values.STATS,
    save.SAVE,
    diff.DIFF,
    plot.PLOT,
    finding.LIST,
    finding.SCAN,
    relocate.RELOCATE,
    objects.OBJECT,
    objects.IR,
    trees.TREES,
    layouts.LAYOUTS,
    graph.GRAPH,
    why.WHY,
    doctor.DOCTOR,
    *watching.COMMANDS,
    tracing.TRACE,
)
