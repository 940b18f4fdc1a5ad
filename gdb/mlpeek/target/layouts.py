"""The one place to ask for a type: the target's own DWARF, else a table that the user loaded."""

from __future__ import annotations

from mlpeek.target.protocol import Target
from mlpeek.target.tables import Table
from mlpeek.target.types import Type

# By path, the latest last.
LOADED: dict[str, Table] = {}


def find_type(target: Target, name: str, variant: str = "") -> Type | None:
    """A complete type. `variant` says how the library was built, for a table that has several."""
    if found := target.type(name):
        return found
    listed = (table.type(name, variant) for table in reversed(LOADED.values()))
    return next((each for each in listed if each.kind != "incomplete"), None)
