"""Finds the running graph and node from the stacks alone, with no debug information.

The frame that loops over the nodes holds the graph, the node's index and mostly the node itself,
in registers or stack slots. Stale pointers lie beside them, so a node counts only if its index is
in the same frame.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.graph import Graph, read_graph
from mlpeek.target.memory import PAGE, section_at
from mlpeek.target.protocol import Frame, Stack, Target

COMPUTING = re.compile(r"graph_compute|compute_splits")
_ASKED = re.compile(r"ggml_(backend_(sched_)?)?(graph_compute(_async|_with_ctx)?|compute_splits)")
_MAX_FRAME_WORDS = 2048
_MAX_PROLOGUE = 40  # instructions


class Position(NamedTuple):
    part: Graph | None  # the nodes that a back end was given
    node: int | None  # the one in progress among them
    is_at_start: bool = False


def frame_bytes(target: Target, stack: Stack, level: int) -> bytes:
    start = stack.frames[level].sp
    end = stack.frames[level + 1].sp if level + 1 < len(stack.frames) else start
    try:
        return target.read(start, min(max(end - start, 0), 8 * _MAX_FRAME_WORDS) // 8 * 8)
    except PeekError:
        return b""


def _values(target: Target, stack: Stack, level: int) -> list[int]:
    return [
        *stack.frames[level].registers,
        *memoryview(frame_bytes(target, stack, level)).cast("Q"),
    ]


def _graphs(target: Target, values: list[int]) -> Iterator[Graph]:
    for value in dict.fromkeys(values):
        if PAGE < value < 2**56 and value % 8 == 0:
            with suppress(PeekError):
                if (graph := read_graph(target, value)).n_nodes:
                    yield graph


def _library(target: Target, frame: Frame) -> str:
    section = section_at(target, frame.pc)
    return os.path.basename(section.module) if section else ""


def _is_at_start(target: Target, frame: Frame) -> bool:
    """Whether the frame is that of a function which runs a graph, before its first call."""
    if not _ASKED.fullmatch(frame.function):
        return False
    entries = [entry for entry in target.function_addresses(frame.function) if entry <= frame.pc]
    for address, instruction in target.disassemble(max(entries), _MAX_PROLOGUE) if entries else []:
        if address == frame.pc:
            return True
        if re.match(r"call|bl|jmp", instruction):
            break
    return False


def _node_in(graph: Graph, frame: Frame, values: list[int]) -> int | None:
    """Slots go stale and registers do not. Among slots, the loop's own lie close together."""
    addresses, pointers = graph.node_addresses(), set(values)
    counters = defaultdict(list)
    for place, value in enumerate(values):
        for half in divmod(value, 2**32):
            counters[half].append(place)
            # A compiler may keep the next index instead, but then not yet that node's address.
            if half >= len(addresses) or addresses[half] not in pointers:
                counters[half - 1].append(place)
    indexes = {address: index for index, address in enumerate(addresses)}
    registers = len(frame.registers)
    candidates = [
        (counter < registers and index > 0, place < registers, -abs(place - counter), index)
        for place, value in enumerate(values)
        if (index := indexes.get(value)) is not None
        for counter in counters[index]
    ]
    return max(candidates)[-1] if candidates else None


def _position(target: Target, stack: Stack) -> Position | None:
    frames = stack.frames
    named = [level for level, frame in enumerate(frames) if COMPUTING.search(frame.function)]
    levels = [
        level
        for level, frame in enumerate(frames)
        if level <= max(named, default=-1) or "ggml" in _library(target, frame)
    ]
    # The loop is inside the function that was asked to compute. Further in, an op's frame may
    # hold what the loop left on the stack, so the search goes inwards.
    asked = next(
        (level for level in named if _ASKED.fullmatch(frames[level].function.partition("(")[0])),
        len(frames),
    )
    inside = [level for level in levels if level < asked]
    found = None
    for level in [*reversed(inside), *(level for level in levels if level >= asked)]:
        frame, values = frames[level], _values(target, stack, level)
        may_loop = level < asked and "ggml-base" not in _library(target, frame)
        for graph in _graphs(target, values):
            if may_loop and (node := _node_in(graph, frame, values)) is not None:
                return Position(graph, node)
            found = found or Position(graph, None, level == 0 and _is_at_start(target, frame))
        if found and level >= asked:
            break
    return found


def locate(target: Target, stacks: list[Stack]) -> Position | None:
    """None if no thread is running a graph."""
    found = [position for stack in stacks if (position := _position(target, stack))]
    if not found:
        is_busy = any(COMPUTING.search(f.function) for stack in stacks for f in stack.frames)
        return Position(None, None) if is_busy else None
    first = next((each for each in found if each.node is not None), found[0])
    # A thread that is slow to leave the barrier is still at the node before.
    same = [each for each in found if each.part == first.part]
    return max(same, key=lambda each: -1 if each.node is None else each.node)
