"""`ml list` and `ml scan`."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from mlpeek import progress
from mlpeek.commands.arguments import Arguments, name_filter
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import census
from mlpeek.errors import PeekError
from mlpeek.runtimes import RUNTIMES
from mlpeek.runtimes.protocol import Census
from mlpeek.text import byte_size, counted, quoted, table
from mlpeek.views.tensor import Memo, Tensor
from mlpeek.views.tensor_text import Survey, block_place, nonfinite_text, survey

_NAMES_PER_REASON = 3
_NOUNS = {"ir": "IR object", "dmatrix": "DMatrix object"}
_NOT_ITS_OWN = {
    "overwritten": "overwritten by a later node",
    "pending": "not yet computed",
    "running": "being computed",
    "fused": "never written: fused with the next node",
}


def _matching(session: Session, arguments: Arguments) -> Census:
    passes = name_filter(arguments.words())
    tensors, gaps = census(session.target())
    return Census([tensor for tensor in tensors if passes(tensor.name)], gaps)


def _gap_lines(gaps: list[str]) -> list[str]:
    more = f" (and {len(gaps) - 1} more)" if len(gaps) > 1 else ""
    return [f"Tensors may be missing: {gap}{more}" for gap in gaps[:1]]


def _list(session: Session, arguments: Arguments) -> Report:
    """List the tensors, IR, boosters and matrices in memory. It needs no variable in scope.
    Usage: ml list [-json] [REGEX...]

    One is listed if any REGEX matches at the start of its name.
    """
    tensors, gaps = _matching(session, arguments)
    rows = [
        (
            f"{tensor.address:#x}",
            quoted(tensor.name),
            tensor.type_text,
            (tensor.origin or byte_size(tensor.size)) + ", no data" * (not tensor.is_allocated),
        )
        for tensor in tensors
    ]
    objects: list[dict[str, Any]] = [
        {
            "kind": "tensor",
            "name": tensor.name,
            "address": tensor.address,
            "dtype": tensor.dtype,
            "shape": tensor.shape,
        }
        for tensor in tensors
    ]
    passes = name_filter(arguments.words())
    others = [
        each
        for runtime in RUNTIMES
        for each in runtime.listed(session.target(), gaps)
        if passes(each.name)
    ]
    rows += [
        (f"{each.address:#x}", each.name and quoted(each.name), each.type, each.text)
        for each in others
    ]
    objects += [
        {key: getattr(each, key) for key in ("kind", "name", "address", "type")} for each in others
    ]
    counts = Counter(_NOUNS.get(each["kind"], each["kind"]) for each in objects)
    total = ", ".join(counted(count, noun) for noun, count in counts.items()) or "0 tensors"
    lines = [*table(rows), total, *_gap_lines(gaps)]
    return Report(lines, {"objects": objects, "gaps": gaps})


class _Scan:
    def __init__(self) -> None:
        self.scanned = 0
        self.bad: list[Survey] = []
        self.skipped: list[tuple[Tensor, str]] = []
        self.files: set[str] = set()
        self._memo: Memo = {}
        self._finite: set[tuple[int | None, str]] = set()

    def add(self, tensor: Tensor) -> None:
        standing = tensor.standing(self._memo)
        if standing and (standing.holds_other_values or standing.state == "running"):
            self.skipped.append((tensor, _NOT_ITS_OWN[standing.state]))
            return
        try:
            self._check(tensor)
        except PeekError as error:
            self.skipped.append((tensor, str(error)))
            return
        self.scanned += 1

    def _check(self, tensor: Tensor) -> None:
        with tensor.opened() as (elements, source):
            # A cache has many views, and each would read it again.
            is_finite = (tensor.base, tensor.dtype) in self._finite or elements.is_finite()
        if is_finite:
            self._finite.add((tensor.address, tensor.dtype))
        elif (found := survey(tensor)).first_bad >= 0:
            self.bad.append(found)
        self.files.update(filter(None, [source.file]))

    def lines(self) -> list[str]:
        addresses = {bad.tensor.address for bad in self.bad}
        rows = [
            (
                quoted(bad.tensor.name) if bad.tensor.name else f"{bad.tensor.address:#x}",
                bad.tensor.type_text,
                nonfinite_text(bad),
                block_place(bad),
            )
            for bad in self.bad
            if bad.tensor.base not in addresses
        ]
        views = len(self.bad) - len(rows)
        scanned = counted(self.scanned, "tensor")
        verdict = f"NaN or Inf in {len(self.bad) or 'none'} of the {scanned} scanned"
        verdict += f", counting {counted(views, 'view')} of those above" * bool(views)
        lines = [*table(rows), verdict if self.scanned else "No tensor was scanned"]
        lines += (f"Read from {quoted(file)}, not from the core" for file in sorted(self.files))
        by_reason = defaultdict(list)
        for tensor, reason in self.skipped:
            by_reason[reason].append(quoted(tensor.name))
        for reason, names in by_reason.items():
            listed = ", ".join(names[:_NAMES_PER_REASON]) + ", ..." * (
                len(names) > _NAMES_PER_REASON
            )
            lines.append(f"Skipped {len(names)} ({listed}): {reason}")
        return lines


def _bad_data(found: Survey) -> dict[str, Any]:
    tensor, stats = found.tensor, found.stats
    return {
        "name": tensor.name,
        "address": tensor.address,
        **{key: getattr(stats, key) for key in ("nan", "posinf", "neginf")},
        "first_nonfinite": tensor.coordinates(found.first_bad),
    }


def _scan(session: Session, arguments: Arguments) -> Report:
    """Find which tensors hold NaN or Inf, and where.
    Usage: ml scan [-json] [REGEX...]

    It checks the tensors that `ml list` shows, and lists those it had to skip.
    -Inf in an attention mask is normal and is not reported. A node that is
    overwritten or not yet computed is skipped.
    """
    tensors, gaps = _matching(session, arguments)
    scan = _Scan()
    tensors.sort(key=lambda tensor: tensor.base is not None)
    progress.each(tensors, [tensor.size * tensor.is_allocated for tensor in tensors], scan.add)
    data = {
        "scanned": scan.scanned,
        "nonfinite": [_bad_data(found) for found in scan.bad],
        "skipped": [{"name": tensor.name, "reason": reason} for tensor, reason in scan.skipped],
        "gaps": gaps,
    }
    return Report(scan.lines() + _gap_lines(gaps), data)


LIST = Command("list", _list, {}, "names")
SCAN = Command("scan", _scan, {}, "names")
