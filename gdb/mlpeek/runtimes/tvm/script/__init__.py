"""TVM's IR as TVMScript text."""

from __future__ import annotations

import gc

from mlpeek.runtimes.tvm.objects import Object, Value
from mlpeek.runtimes.tvm.script import (
    blocks,
    calls,
    expressions,
    functions,
    generic,
    loops,
    modules,
    relax,
    relax_values,
    statements,
    types,
    variables,
)
from mlpeek.runtimes.tvm.script.aliases import derives_from_ir, kind_of
from mlpeek.runtimes.tvm.script.nodes import Node
from mlpeek.runtimes.tvm.script.printer import Printer

_IR_RULES = {
    **blocks.RULES,
    **calls.RULES,
    **expressions.RULES,
    **functions.RULES,
    **loops.RULES,
    **modules.RULES,
    **relax.RULES,
    **relax_values.RULES,
    **statements.RULES,
    **types.RULES,
    **variables.RULES,
}
_RULES = {**generic.RULES, **_IR_RULES}


def is_ir(obj: Object) -> bool:
    return kind_of(obj.key) in _IR_RULES or derives_from_ir(obj.lineage)


def full_text(obj: Object) -> str:
    """Variables that it uses without binding them are declared at the top."""
    printer = Printer(_RULES, generic.GENERIC, None)
    root = printer.statement(Node(obj, printer.known))
    # Nearly all that is made here lives until the end, so collecting meanwhile only costs time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return printer.whole((root, variables.declare_free(printer)))
    finally:
        printer.known.clear()  # Nodes refer to it, and without that cycle they are freed at once.
        if was_collecting:
            gc.enable()


def one_line(value: Value, limit: int) -> str:
    """At most `limit` characters, for an amount of work that depends only on `limit`."""
    limit = max(limit, len("..."))
    printer = Printer(_RULES, generic.GENERIC, limit)
    return printer.brief(Node(value, printer.known), limit)
