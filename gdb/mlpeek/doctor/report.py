"""The doctor's answer, as lines and as data."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator
from typing import Any

from mlpeek.doctor.examination import Diagnosis, examine_current, examine_named
from mlpeek.doctor.findings import Finding, Fix
from mlpeek.target.situation import Situation
from mlpeek.text import escaped, quoted

_HIDDEN_SYMBOLS = (
    "Hidden symbols are not the cause: -fvisibility=hidden, XGB_DLL and -rdynamic make no"
    " difference to stepping."
)
_INSTALLERS = {"pip": "pip", "conda": "conda", "debian": "apt"}


def _wrapped(label: str, text: str) -> list[str]:
    return textwrap.wrap(
        text,
        100,
        initial_indent=f"  {label:<7}",
        subsequent_indent=" " * 9,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _lines(diagnosis: Diagnosis, situation: Situation, given: set[Fix]) -> Iterator[str]:
    """`given` has the fixes that are already on the screen."""
    origin = diagnosis.origin
    remarks = ["not loaded"] * (situation.process != "none" and not diagnosis.is_loaded)
    if origin.package:
        remarks.append(
            escaped(f"{origin.package} {origin.version} from {_INSTALLERS[origin.kind]}")
        )
    yield escaped(diagnosis.path) + (f" ({'; '.join(remarks)})" if remarks else "")
    if not diagnosis.findings:
        yield from _wrapped("ok", diagnosis.summary)
    for cause, evidence, fix in diagnosis.findings:
        yield from _wrapped("cause", f"{cause}: {evidence}")
        is_repeat = fix in given and bool(fix.commands)
        yield from _wrapped("fix", "As above." if is_repeat else fix.advice)
        yield from (f"           {command}" for command in fix.commands if not is_repeat)
        given.add(fix)
    for copy in diagnosis.copies:
        state = "loaded; " * copy.is_loaded + ("has DWARF" if copy.has_dwarf else "no DWARF")
        yield f"  copy   {escaped(copy.path)} ({copy.via}; {state})"


def _finding_data(finding: Finding) -> dict[str, Any]:
    cause, evidence, (advice, commands) = finding
    fix = "\n".join([advice, *commands])
    return {"cause": cause, "evidence": evidence, "fix": fix, "commands": commands}


def _data(diagnosis: Diagnosis) -> dict[str, Any]:
    return {
        "path": diagnosis.path,
        "loaded": diagnosis.is_loaded,
        "install": diagnosis.origin.kind,
        "findings": [_finding_data(finding) for finding in diagnosis.findings],
        "copies": [
            {"path": path, "via": via, "loaded": is_loaded, "debug_info": has_dwarf}
            for path, via, is_loaded, has_dwarf, _ in diagnosis.copies
        ],
    }


def _own_state(situation: Situation) -> str:
    home = os.path.normpath(os.path.join(__file__, "../../.."))
    release = f"gdb {'.'.join(map(str, situation.version))}"
    if situation.printers_off is None:
        line = f"source {escaped(home)}/mlpeek-gdb.py"
        return f"mlpeek works in {release}. To have it in every gdb, add to gdbinit: {line}"
    state = f"mlpeek and its C library are loaded in {release}"
    if not situation.printers_off:
        return f"{state}, from {quoted(home)}."
    printers = "mlpeek" if "mlpeek" in situation.printers_off else "mlpeek;.*"
    return f"{state}, but printers are off: run `enable pretty-printer global {printers}`."


def diagnose(situation: Situation, name: str) -> tuple[list[str], dict[str, Any]]:
    found = examine_named(name, situation) if name else examine_current(situation)
    given: set[Fix] = set()
    lines = [line for diagnosis in found for line in (*_lines(diagnosis, situation, given), "")]
    notes = [_HIDDEN_SYMBOLS] if given else []
    lines += [line for note in notes for line in textwrap.wrap(note, 100)]
    own = _own_state(situation)
    data = {"libraries": [_data(diagnosis) for diagnosis in found], "notes": notes, "mlpeek": own}
    return [*lines, own], data
