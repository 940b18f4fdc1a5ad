"""TVM's IR as text: TVMScript, or Relay's own format."""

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
    older,
    relax,
    relax_values,
    relay,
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
    **older.RULES,
    **relax.RULES,
    **relax_values.RULES,
    **statements.RULES,
    **types.RULES,
    **variables.RULES,
}
_RULES = {**generic.RULES, **_IR_RULES}
_RELAY_RULES = {**_RULES, **relay.RULES}


def is_ir(obj: Object) -> bool:
    kind = kind_of(obj.key)
    return kind in _IR_RULES or kind in relay.IR_RULES or derives_from_ir(obj.lineage)


def _script(node: Node, limit: int | None) -> str:
    printer = Printer(_RULES, generic.GENERIC, limit, node.known)
    if limit is not None:
        return printer.brief(node, limit)
    return printer.whole((printer.statement(node), variables.declare_free(printer)))


def _text(value: Value, limit: int | None) -> str:
    node = Node(value, {})
    try:
        if not relay.is_relay(node, limit):
            return _script(node, limit)
        printer = relay.RelayPrinter(_RELAY_RULES, limit, node.known, _script)
        if limit is not None:
            return printer.brief(node, limit)
        return printer.whole(relay.document(printer, node))
    finally:
        node.known.clear()  # Nodes refer to it, and without that cycle they are freed at once.


def full_text(obj: Object) -> str:
    """Variables that it uses without binding them are declared at the top."""
    # Nearly all that is made here lives until the end, so collecting meanwhile only costs time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _text(obj, None)
    finally:
        if was_collecting:
            gc.enable()


def one_line(value: Value, limit: int) -> str:
    """At most `limit` characters, for an amount of work that depends only on `limit`."""
    return _text(value, max(limit, len("...")))
