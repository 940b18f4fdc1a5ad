"""What each `ml` command does: views in, a report out."""

from mlpeek.commands import doctor, finding, graph, objects, relocate, save, values, watching, why

COMMANDS = (
    values.PRINT,
    values.STATS,
    save.SAVE,
    finding.LIST,
    finding.SCAN,
    relocate.RELOCATE,
    objects.OBJECT,
    objects.IR,
    graph.GRAPH,
    why.WHY,
    doctor.DOCTOR,
    *watching.COMMANDS,
)
