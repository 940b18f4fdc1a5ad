"""The one tokenizer for all commands. Unlike gdb's own, it keeps quotes and backslashes."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.text import quoted

_WORD = re.compile(r"""\s*("(?:\\.|[^"\\])*"(?!\S)|'[^']*'(?!\S)|\[[^]]*\](?!\S)|\S+)\s*""")
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|->|.""", re.DOTALL)


class Arguments(NamedTuple):
    options: dict[str, str]
    rest: str

    def number(self, option: str, default: int, least: int = 1) -> int:
        text = self.options.get(option, str(default))
        if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
            raise PeekError(f"{option} needs a whole number of {least} or more, not {quoted(text)}")
        return int(text)

    def magnitude(self, option: str, default: float) -> float:
        text = self.options.get(option, str(default))
        if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) or math.isinf(float(text)):
            raise PeekError(f"{option} needs a finite number of 0 or more, not {quoted(text)}")
        return float(text)

    def is_llama_format(self) -> bool:
        if self.options.get("-format", "llama") != "llama":
            raise PeekError(f"the only format is llama, not {quoted(self.options['-format'])}")
        return "-format" in self.options

    def expect_no_operands(self) -> None:
        if self.rest:
            raise PeekError(f"unexpected {quoted(self.rest)} at the end of the command")

    def words(self) -> list[str]:
        return [unquote(word) for word in _WORD.findall(self.rest)]


def split_word(text: str) -> tuple[str, str]:
    """The first word, with its quotes, and what follows it."""
    match = _WORD.match(text)
    return (match[1], text[match.end() :]) if match else ("", "")


def split_operands(text: str) -> list[str]:
    """At each comma outside quotes, brackets and the arguments of a template."""
    operands, brackets, angles = [""], 0, 0
    for token in _TOKEN.findall(text):
        brackets += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if not brackets:
            angles += (token == "<") - (token == ">")
        if token == "," and not brackets and not angles:
            operands.append("")
        else:
            operands[-1] += token
    return [operand.strip() for operand in operands]


def unquote(word: str) -> str:
    if word[:1] not in ("'", '"'):
        return word
    if len(word) < 2 or word[-1] != word[0]:
        raise PeekError(f"a quote is not closed in {quoted(word)}")
    return word[1:-1].replace('\\"', '"') if word[0] == '"' else word[1:-1]


def file_name(word: str) -> str:
    return os.path.expanduser(unquote(word))


def _option_named(word: str, options: Mapping[str, str]) -> str:
    """As in gdb, any unambiguous start of an option's name will do."""
    matches = [word] if word in options else [name for name in options if name.startswith(word)]
    if len(matches) != 1:
        raise PeekError(
            f"unknown option {quoted(word)}; the options are {' '.join(options) or 'none'}"
        )
    return matches[0]


def parse_arguments(text: str, options: Mapping[str, str]) -> Arguments:
    given: dict[str, str] = {}
    while True:
        word, after = split_word(text)
        if word == "--":
            return Arguments(given, after.strip())
        if not re.match(r"--?[a-z]", word):
            return Arguments(given, text.strip())
        name = _option_named(word, options)
        given[name], text = split_word(after) if options[name] else ("", after)
        if options[name] and not given[name]:
            raise PeekError(f"{name} needs a value: {name} {options[name]}")


def name_filter(patterns: list[str]) -> Callable[[str], bool]:
    """As in llama.cpp: each pattern is anchored at the start, any may match, and none means all."""
    try:
        compiled = [re.compile(f"^{pattern}") for pattern in patterns]
    except re.error as error:
        raise PeekError(f"bad pattern {quoted(str(error.pattern)[1:])}: {error.msg}") from None
    return lambda name: not compiled or any(pattern.search(name) for pattern in compiled)
