"""What each `ml` command does: views in, a report out."""

from mlpeek.commands import finding, relocate, save, values

COMMANDS = (values.PRINT, values.STATS, save.SAVE, finding.LIST, finding.SCAN, relocate.RELOCATE)
