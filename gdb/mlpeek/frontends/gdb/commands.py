"""Registers the `ml` commands, with their help and completion."""

from __future__ import annotations

import glob
import inspect
from contextlib import nullcontext

import gdb

from mlpeek.commands import COMMANDS
from mlpeek.commands.arguments import split_operands, split_word
from mlpeek.commands.command import Command, render
from mlpeek.commands.operands import census
from mlpeek.errors import PeekError
from mlpeek.frontends.gdb import console, stacks
from mlpeek.frontends.gdb.session import SESSION

_PREFIXES = {
    "ml": "Look at the tensors of a machine-learning runtime, without disturbing it.",
    "ml catch": "Stop at a node of a graph that meets a condition, at a split, or at an error.",
}


class _Prefix(gdb.Command):
    def __init__(self, name: str) -> None:
        self.__doc__, self._name = _PREFIXES[name], name
        super().__init__(name, gdb.COMMAND_DATA, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        name = self._name
        if argument:
            raise gdb.GdbError(f'Undefined {name} command: "{argument}".  Try "help {name}".')
        gdb.execute(f"help {name}")


def _completions(typed: str, word: str, candidates: list[str]) -> list[str]:
    """gdb replaces only `word`, the part of what was typed after its last punctuation."""
    kept = len(typed) - len(word)
    return sorted({candidate[kept:] for candidate in candidates if candidate.startswith(typed)})


def _file_completions(typed: str, word: str | None) -> list[str]:
    """gdb's own would take the options before a name for part of it."""
    paths = [] if word is None else glob.glob(glob.escape(typed) + "*")
    return _completions(typed, word or "", [path for path in paths if path.isprintable()])


class _Subcommand(gdb.Command):
    def __init__(self, command: Command) -> None:
        self.__doc__ = inspect.getdoc(command.run)
        self._command = command
        super().__init__(f"ml {command.name}", gdb.COMMAND_DATA)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not self._command.resumes:
            self.dont_repeat()
        with console.one_line_errors(), stacks.switching(allowed=True):
            arguments = self._command.parse(argument)
            is_watched = from_tty and "-json" not in arguments.options and not self._command.resumes
            label = f"ml {self._command.name}"
            with console.showing_progress(label) if is_watched else nullcontext():
                report = self._command.run(SESSION, arguments)
        console.write(render(report, arguments), from_tty=is_watched)

    def complete(self, text: str, word: str | None) -> list[str] | int:
        try:
            return self._complete(text, word)
        except (PeekError, gdb.error):
            return gdb.COMPLETE_NONE

    def _complete(self, text: str, word: str | None) -> list[str] | int:
        before, _, last = text.rpartition(" ")
        if last.startswith("-") and not self._command.parse(before).rest:
            return _completions(last, word or "", list(self._command.all_options))
        if self._command.options.get(before.rpartition(" ")[2]) in ("FILE", "NPY", "PNG"):
            return _file_completions(last, word)
        rest, kind = self._command.parse(text).rest, self._command.operands
        if kind == "file and tensor":
            file, rest = split_word(rest)
            kind = "file" if not rest and (last or not file) else "tensor"
        if kind == "file":
            return _file_completions(last, word) if before else gdb.COMPLETE_FILENAME
        rest = split_operands(rest)[-1]
        if kind == "tensor" and not rest.startswith('"'):
            return gdb.COMPLETE_EXPRESSION
        if kind == "none" or word is None:  # gdb asks first only to learn where words break.
            return []
        names = [tensor.name for tensor in census(SESSION.target()).tensors]
        printable = [name for name in names if name.isascii() and name.isprintable()]
        return _completions(rest[1:] if kind == "tensor" else last, word, printable)


def register() -> None:
    for prefix in _PREFIXES:
        _Prefix(prefix)
    for command in COMMANDS:
        _Subcommand(command)
