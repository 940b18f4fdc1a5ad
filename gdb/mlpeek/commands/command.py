"""The shape of a command, and of what a front end gives to it and gets back."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from mlpeek.commands.arguments import Arguments, parse_arguments
from mlpeek.target.protocol import Subject, Target
from mlpeek.target.situation import Situation
from mlpeek.watch.watcher import Watcher


class Screen(NamedTuple):
    columns: int
    has_colour: bool


class Session(Protocol):
    @property
    def watcher(self) -> Watcher: ...

    def resume(self) -> None:
        """Returns when the program has stopped again."""

    def screen(self) -> Screen: ...

    def target(self) -> Target: ...

    def situation(self) -> Situation: ...

    def evaluate(self, expression: str) -> Subject:
        """Without calling into the program or writing to it."""


class Report(NamedTuple):
    lines: list[str]
    data: dict[str, Any]


class Command(NamedTuple):
    name: str
    run: Callable[[Session, Arguments], Report]  # Its docstring is the help.
    options: Mapping[str, str]  # each name, to what its value is called; "" if it takes none
    operands: Literal["tensor", "names", "file", "file and tensor", "none"]
    resumes: bool = False  # Then, like `next`, it has no report and an empty line repeats it.

    @property
    def all_options(self) -> dict[str, str]:
        return {} if self.resumes else {**self.options, "-json": ""}

    def parse(self, text: str) -> Arguments:
        return parse_arguments(text, self.all_options)


def _jsonable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_jsonable(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def render(report: Report, arguments: Arguments) -> str:
    if "-json" in arguments.options:
        return json.dumps(_jsonable(report.data)) + "\n"
    return "\n".join([*report.lines, ""])
