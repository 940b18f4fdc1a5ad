"""`ml relocate`."""

from __future__ import annotations

import os

from mlpeek.commands.arguments import Arguments
from mlpeek.commands.command import Command, Report, Session
from mlpeek.errors import PeekError
from mlpeek.target.core import core_of
from mlpeek.target.protocol import Target
from mlpeek.text import quoted


def _recorded_path(target: Target, old: str | None, new: str) -> str:
    paths = sorted({mapping.path for mapping in core_of(target).mappings})
    wanted = old or os.path.basename(new)
    matches = [path for path in paths if wanted in (path, os.path.basename(path))]
    models = [path for path in paths if path.endswith(".gguf")]
    if not matches and not old:
        matches = models
    if len(matches) != 1:
        known = ", ".join(map(quoted, matches or models)) or "no model"
        raise PeekError(
            f"say which file it replaces, with `ml relocate OLD NEW`; the core has {known}"
        )
    return matches[0]


def _relocate(session: Session, arguments: Arguments) -> Report:
    """Say where a file that the core left out is now.
    Usage: ml relocate [-json] [OLD] NEW

    A core does not hold the weights that were mapped from a model file, so mlpeek
    reads that file. Use this if it has moved, or if it is the same but has a newer
    date. Its size and GGUF index are still checked. OLD is the path that the core
    recorded; it is needed only if the process had several models open.
    """
    target = session.target()
    if target.kind != "core":
        raise PeekError("only a core needs its files relocated")
    *old, new = [os.path.expanduser(word) for word in arguments.words()] or [""]
    if not new or len(old) > 1:
        raise PeekError("usage: ml relocate [OLD] NEW")
    if not os.path.isfile(new):
        raise PeekError(f"there is no file {quoted(new)}")
    recorded = _recorded_path(target, next(iter(old), None), new)
    new = core_of(target).relocations[recorded] = os.path.abspath(new)
    return Report([f"Reading {quoted(new)} for {quoted(recorded)}"], {"old": recorded, "new": new})


RELOCATE = Command("relocate", _relocate, {}, "file")
