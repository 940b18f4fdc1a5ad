"""What a handle really is, and the boosters and matrices that are in memory."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress

from mlpeek.errors import PeekError, UnreadableError
from mlpeek.native.memory import WordRule
from mlpeek.runtimes.protocol import Listed
from mlpeek.runtimes.xgboost.booster import BOOSTER, Booster
from mlpeek.runtimes.xgboost.dmatrix import KINDS, DMatrix
from mlpeek.runtimes.xgboost.library import NoLayoutError, any_library, class_at, mangled, modules
from mlpeek.target.constants import find_bytes, literal_sections, table_sections
from mlpeek.target.heap import looks_freed
from mlpeek.target.memory import is_readable, word, words
from mlpeek.target.protocol import Subject, Target, per_target
from mlpeek.target.search import search_memory
from mlpeek.target.values import is_owned

LEARNER, MATRIX = "xgboost::Learner", "xgboost::DMatrix"
NOUNS = {LEARNER: "booster", MATRIX: "DMatrix"}


def live_object(target: Target, address: int) -> Subject | None:
    """From a handle of either kind, or the address of a DMatrix itself."""
    if (class_name := class_at(target, address)) == BOOSTER:
        return Subject(LEARNER, address)
    if class_name in KINDS:
        return Subject(MATRIX, address)
    with suppress(UnreadableError):
        matrix, control = words(target, address, 2)
        if class_at(target, matrix) in KINDS and is_owned(target, control):
            return Subject(MATRIX, matrix)
    return None


def _was_destroyed(target: Target, address: int) -> bool:
    """Destructors leave the vtables of abstract bases and a booster's label; free() spares some."""
    bases = (LEARNER, MATRIX, "dmlc::Serializable")
    if any(class_at(target, address + offset) in bases for offset in (0, 8, 16)):
        return True
    with suppress(PeekError):
        return any_library(target).value(BOOSTER, address)["monitor_"]["label_"].text() == "Learner"
    return False


def no_handle(target: Target, address: int, noun: str) -> PeekError:
    if not modules(target):
        return PeekError(f"{address:#x}, but XGBoost's library is not loaded")
    if looks_freed(target, address) or _was_destroyed(target, address):
        return PeekError(f"freed: the {noun} at {address:#x} is gone")
    where = "something else is" if is_readable(target, address) else "nothing is mapped"
    return PeekError(f"a {noun} never created, or freed long ago: {where} at {address:#x}")


def checked_address(target: Target, address: int, wanted: str) -> int:
    """The object behind what should be a handle of one kind."""
    noun = NOUNS[wanted]
    if not address:
        raise PeekError(f"a null {noun} handle")
    if found := live_object(target, address):
        if found.type_name != wanted:
            other = NOUNS[found.type_name or ""]
            raise PeekError(f"swapped: {address:#x} is a {other}, where a {noun} should be")
        return found.address or 0
    raise no_handle(target, address, noun)


@per_target
def _vtables(target: Target) -> frozenset[int]:
    """From each class's name to its type_info, and from that to its first vtable."""

    def users(module: str, pointers: bytes) -> Iterator[int]:
        return find_bytes(target, table_sections(target, module), pointers)

    return frozenset(
        vtable + 16
        for module in modules(target)
        for class_name in (BOOSTER, *KINDS)
        for name in find_bytes(
            target, literal_sections(target, module), mangled(class_name).encode() + b"\0"
        )
        for info in users(module, struct.pack("<Q", name))
        for vtable in users(module, struct.pack("<2Q", 0, info - 8))
    )


def _entry(target: Target, address: int) -> Listed:
    if class_at(target, address) == BOOSTER:
        summary = Booster(target, address).summary.removeprefix("Booster").lstrip(", ")
        return Listed("booster", "", address, "Booster", summary)
    matrix = DMatrix(target, address)
    return Listed("dmatrix", "", address, matrix.kind, matrix.shape_text[len(matrix.kind) + 1 :])


def listed(target: Target, gaps: list[str]) -> list[Listed]:
    found = []
    for module in modules(target):
        sections = table_sections(target, module)
        own = [at for at in _vtables(target) if any(s.start <= at < s.end for s in sections)]
        rules = [WordRule(0, -1, min(own), max(own))] if own else []
        hits = search_memory(target, rules, gaps) if rules else []
        for address in (hit for hit in hits if word(target, hit) in own):
            try:
                found.append(_entry(target, address))
            except PeekError as error:
                # A stray copy of a vtable pointer fails too. Only a booster has two in a row.
                if class_at(target, address + 8) == BOOSTER == class_at(target, address):
                    found.append(Listed("booster", "", address, "Booster", f"<{error}>"))
                elif isinstance(error, NoLayoutError) and str(error) not in gaps:
                    gaps.append(str(error))
    return found
