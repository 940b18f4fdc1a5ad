"""A run's nodes on disk: a .npy file for each, and an index. docs/diverging.md has the format."""

from __future__ import annotations

import json
import math
import os
import re
import struct
from contextlib import suppress
from typing import Any, NamedTuple

from mlpeek.errors import PeekError
from mlpeek.files import write_failure
from mlpeek.native.tensor import Stats
from mlpeek.text import byte_size, counted, quoted
from mlpeek.views.graph import Step
from mlpeek.views.npy import write_npy
from mlpeek.watch.watch import Scope

FORMAT, VERSION, INDEX = "mlpeek-recording", 1, "index.jsonl"
DEFAULT_CAP = 4 << 30
_MAX_LINE = 1 << 20
_FINGERPRINT = ("elements", "nonfinite", "min", "max", "mean", "std")

# The graph, and what Step.identity and Step.occurrence say.
Key = tuple[int, str, int]


class Entry(NamedTuple):
    file: str
    shape: tuple[int, ...]
    rms: float
    inputs: dict[str, list[float]]  # for each slot that is not a node: its fingerprint


def key_of(step: Step) -> Key:
    return step.graph, step.identity, step.occurrence


def fingerprint(stats: Stats) -> list[float]:
    return [x if math.isfinite(x := float(getattr(stats, name))) else 0 for name in _FINGERPRINT]


def rms_of(stats: Stats) -> float:
    return rms if math.isfinite(rms := math.hypot(stats.mean, stats.std)) else 0


class Recorder:
    """A node's line is written after its file, so the index names only whole files."""

    def __init__(self, folder: str, scope: Scope, cap: int) -> None:
        self.folder, self._cap = os.path.abspath(folder), cap
        self.nodes = self.size = 0
        self.ending = ""  # why it takes no more nodes
        try:
            os.makedirs(folder, exist_ok=True)
            if os.listdir(folder):
                raise PeekError(
                    f"{quoted(folder)} is not empty, and a recording overwrites nothing"
                )
            self._index = open(os.path.join(folder, INDEX), "xb", buffering=0)  # noqa: SIM115
            chosen = {"patterns": scope.patterns, "from_graph": scope.from_graph}
            self._append({"format": FORMAT, "version": VERSION, **chosen})
        except OSError as error:
            raise write_failure(folder, error) from None

    def _append(self, record: dict[str, Any]) -> None:
        line = json.dumps(record).encode() + b"\n"
        self.size += len(line)
        while line:
            line = line[self._index.write(line) :]

    def _save(self, step: Step, stats: Stats, path: str) -> None:
        tensor = step.written()
        inputs = {str(each.slot): fingerprint(s) for each in step.inputs() if (s := each.stats())}
        with open(path, "xb") as file:
            write_npy(tensor, file)
        self.size += os.path.getsize(path)
        self._append(
            {
                **dict(zip(("graph", "identity", "occurrence"), key_of(step))),
                "node": step.index,
                "name": step.name,
                "dtype": tensor.dtype,
                "shape": tensor.shape,
                "file": os.path.basename(path),
                "rms": rms_of(stats),
                "inputs": inputs,
            }
        )
        self.nodes += 1

    def add(self, step: Step, stats: Stats) -> None:
        code = step.written().storage().encoding.format.value_code
        if self.size + stats.elements * struct.calcsize(code) > self._cap:
            self.end(f"it reached its cap of {byte_size(self._cap)}")
            return
        name = re.sub(r"[^\w.-]+", "_", step.name, flags=re.ASCII)[:64]
        path = os.path.join(self.folder, f"{step.graph:04}-{step.index:05}-{name}.npy")
        before = self.nodes
        try:
            self._save(step, stats, path)
        except OSError as error:
            self.end(f"it could not be written: {error.strerror}")
        finally:
            if self.nodes == before:  # Also for Ctrl-C, after which the node is offered again.
                with suppress(OSError):
                    os.unlink(path)

    def end(self, reason: str) -> None:
        self.ending = self.ending or reason
        self._index.close()

    @property
    def summary(self) -> str:
        return f"{counted(self.nodes, 'node')} in {byte_size(self.size)} at {quoted(self.folder)}"


def _entry(record: Any) -> tuple[Key, Entry]:
    file = record["file"]
    if os.path.basename(file) != file or not 0 <= record["rms"] < math.inf:
        raise ValueError(file)
    inputs = {slot: [float(x) for x in values] for slot, values in record["inputs"].items()}
    key = (int(record["graph"]), str(record["identity"]), int(record["occurrence"]))
    return key, Entry(file, tuple(record["shape"]), float(record["rms"]), inputs)


class Recording:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.abspath(folder)
        self.entries: dict[Key, Entry] = {}
        path = os.path.join(folder, INDEX)
        if not os.path.isfile(path):
            raise PeekError(f"{quoted(folder)} has no {INDEX}; `ml trace -save DIR` makes one")
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
                try:
                    self._take(number, line)
                except (
                    AttributeError,
                    LookupError,
                    TypeError,
                    ValueError,
                    OverflowError,
                    RecursionError,
                ):
                    # A last line with no end was being written when the disk filled or gdb died.
                    if line.endswith("\n") or len(line) == _MAX_LINE or number == 1:
                        raise PeekError(f"line {number} of {quoted(path)} is malformed") from None
        if not self.entries:
            raise PeekError(f"the recording {quoted(folder)} has no nodes")

    def _take(self, number: int, line: str) -> None:
        if number > 1:
            self.entries.update([_entry(json.loads(line))] if line.strip() else [])
            return
        header = json.loads(line)
        if (header["format"], header["version"]) != (FORMAT, VERSION):
            found = f"{quoted(str(header['format']))}, version {quoted(str(header['version']))}"
            raise PeekError(f"its format is {found}; mlpeek reads {FORMAT}, version {VERSION}")
        self.patterns = [str(pattern) for pattern in header["patterns"]]
        self.from_graph = max(int(header["from_graph"]), 1)
