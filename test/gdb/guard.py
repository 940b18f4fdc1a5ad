"""Sourced into every gdb under test. It reports each call into the program and each write to it."""

import gdb

_seen = []
gdb.events.inferior_call.connect(lambda _: _seen.append("call"))
gdb.events.memory_changed.connect(lambda _: _seen.append("memory write"))
gdb.events.register_changed.connect(lambda _: _seen.append("register write"))


class Disturbances(gdb.MICommand):
    def invoke(self, arguments):
        seen, _seen[:] = list(_seen), []
        return {"seen": seen}


Disturbances("-disturbances")
