"""`set ml` and `show ml`."""

from __future__ import annotations

import gdb

from mlpeek import settings
from mlpeek.native import library

_ISA = "instruction-set"


class _SetPrefix(gdb.Command):
    """Change mlpeek's settings."""

    def __init__(self) -> None:
        super().__init__("set ml", gdb.COMMAND_DATA, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f'Undefined set ml command: "{argument}".  Try "help set ml".')
        gdb.execute("help set ml")


class _ShowPrefix(gdb.Command):
    """Show mlpeek's settings."""

    def __init__(self) -> None:
        super().__init__("show ml", gdb.COMMAND_DATA, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f'Undefined show ml command: "{argument}".  Try "help show ml".')
        for name in (*(setting.name for setting in settings.ALL), _ISA):
            gdb.execute(f"show ml {name}")


class _Parameter(gdb.Parameter):
    def __init__(self, name: str, meaning: str, *kind: int | list[str]) -> None:
        self.__doc__ = ""
        self.set_doc, self.show_doc = f"Set {meaning}.", f"Show {meaning}."
        self._name, self._meaning = name, meaning
        super().__init__(f"ml {name}", gdb.COMMAND_DATA, *kind)  # type: ignore[arg-type]

    def get_show_string(self, svalue: str) -> str:
        return f"ml {self._name} is {svalue}: {self._meaning}."


class _Number(_Parameter):
    def __init__(self, setting: settings.Setting) -> None:
        super().__init__(setting.name, setting.meaning, gdb.PARAM_ZINTEGER)
        self._setting = setting
        self.value = settings.current[setting]

    def get_set_string(self) -> str:
        name, _, least, most, _ = self._setting
        if not isinstance(self.value, int) or not least <= self.value <= most:
            self.value = settings.current[self._setting]
            raise gdb.GdbError(f"ml {name} must be from {least} to {most}")
        settings.current[self._setting] = self.value
        return ""


class _InstructionSet(_Parameter):
    def __init__(self) -> None:
        names = library.instruction_sets()
        super().__init__(
            _ISA, "which of this CPU's instruction sets decodes", gdb.PARAM_ENUM, names
        )
        self.value = names[-1]

    def get_set_string(self) -> str:
        library.select_instruction_set(str(self.value))
        return ""


def register() -> None:
    _SetPrefix()
    _ShowPrefix()
    for setting in settings.ALL:
        _Number(setting)
    _InstructionSet()
