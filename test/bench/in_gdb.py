"""Sourced into gdb by the benchmarks: times commands and their peers inside the one gdb process."""

import ctypes
import json
import os
import time

import gdb
import gguf
import numpy as np

CHUNK = 256 << 10


def best_of(repeats, work, after=lambda: None):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        after()
    print(json.dumps(min(times)))


def command(text, repeats=5):
    best_of(repeats, lambda: gdb.execute(text, to_string=True))


def numpy_stats(expression, repeats=5):
    """What a careful user writes: chunks that fit the cache, dequantized by the gguf package."""
    tensor = gdb.parse_and_eval(expression)
    kind = gguf.GGMLQuantizationType(int(tensor["type"]))
    start, row, rows = int(tensor["data"]), int(tensor["nb"][1]), int(tensor["ne"][1])
    read = gdb.selected_inferior().read_memory

    def work():
        nans, low, high, means = 0, np.inf, -np.inf, []
        for first in range(0, rows, CHUNK // row):
            raw = read(start + first * row, min(CHUNK // row, rows - first) * row)
            if kind == gguf.GGMLQuantizationType.F32:
                values = np.frombuffer(raw, np.float32)
            else:
                values = gguf.dequantize(np.frombuffer(raw, np.uint8).reshape(-1, row), kind)
            nans += np.count_nonzero(np.isnan(values))
            low, high = min(low, values.min()), max(high, values.max())
            means.append(values.mean())

    best_of(repeats, work)


def f32_chunks(expression):
    tensor = gdb.parse_and_eval(expression)
    start, size, read = (
        int(tensor["data"]),
        int(tensor["nb"][3]),
        gdb.selected_inferior().read_memory,
    )
    for offset in range(0, size, CHUNK):
        yield np.frombuffer(read(start + offset, min(CHUNK, size - offset)), np.float32)


def numpy_diff(actual, expected, repeats=3):
    """The answers of `ml diff`: a tolerance, NaN and Inf set apart, and sums in f64."""

    def work():
        mismatches, largest, sums = 0, 0, np.zeros(4)
        for a, e in zip(f32_chunks(actual), f32_chunks(expected)):
            mismatches += a.size - np.count_nonzero(np.isclose(a, e, 0, 0, equal_nan=True))
            finite = np.isfinite(a) & np.isfinite(e)
            a, e = ((x if finite.all() else x[finite]).astype(np.float64) for x in (a, e))
            error = np.abs(a - e)
            largest = max(largest, error[error.argmax()])
            sums += (error @ error, a @ a, e @ e, a @ e)

    best_of(repeats, work)


def lean_numpy_diff(actual, expected, repeats=3):
    """The least that would do: no tolerance, no care for NaN, and sums in f32."""

    def work():
        mismatches, largest, sums = 0, 0, np.zeros(4)
        for a, e in zip(f32_chunks(actual), f32_chunks(expected)):
            error = np.abs(a - e)
            mismatches += np.count_nonzero(a != e)
            largest = max(largest, error[error.argmax()])
            sums += (error @ error, a @ a, e @ e, a @ e)

    best_of(repeats, work)


def numpy_histogram(expression, repeats=3):
    """One pass for the range, and one for the counts."""

    def work():
        ends = np.array([(chunk.min(), chunk.max()) for chunk in f32_chunks(expression)])
        whole = ends.min(), ends.max()
        sum(np.histogram(chunk, 32, whole)[0] for chunk in f32_chunks(expression))

    best_of(repeats, work)


def new_file(text, path, repeats=3):
    """Times a command that writes a file, which is deleted between the runs."""
    best_of(repeats, lambda: gdb.execute(text, to_string=True), after=lambda: os.unlink(path))


def bare_read(ranges, repeats=5):
    """process_vm_readv into one buffer that stays in the cache, and nothing else."""
    libc, pid = ctypes.CDLL(None), gdb.selected_inferior().pid
    buffer = ctypes.create_string_buffer(CHUNK)
    vector = ctypes.c_size_t * 2
    calls = [
        (vector(ctypes.addressof(buffer), length), vector(at, length), length)
        for start, size in ranges
        for at in range(start, start + size, CHUNK)
        for length in [min(CHUNK, start + size - at)]
    ]
    one, zero = ctypes.c_ulong(1), ctypes.c_ulong(0)

    def work():
        for local, remote, length in calls:
            assert libc.process_vm_readv(pid, local, one, remote, one, zero) == length

    best_of(repeats, work)


def extra_memory(text):
    """How far a command raises gdb's resident memory, at its peak."""

    def status(key):
        with open("/proc/self/status") as file:
            return next(int(line.split()[1]) << 10 for line in file if line.startswith(key))

    ctypes.CDLL(None).malloc_trim(0)
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before = status("VmRSS")
    gdb.execute(text, to_string=True)
    print(status("VmHWM") - before)


class Empty(gdb.Breakpoint):
    def stop(self):
        return False


class EmptyWithReturn(gdb.Breakpoint):
    at_return = None

    def stop(self):
        if not self.at_return:
            self.at_return = Empty(f"*{int(gdb.parse_and_eval('*(long *) $sp'))}", internal=True)
        return False


def empty_handlers():
    """The breakpoints of a catch, doing nothing."""
    for name in ("backend_sched_graph_compute_async", "backend_graph_compute", "graph_compute"):
        EmptyWithReturn(f"*ggml_{name}", internal=True)
    for name in ("cpu_extra_compute_forward", "compute_forward_rms_norm_mul_fused"):
        Empty(f"*ggml_{name}", internal=True)


def finish(setup):
    """From setting the breakpoints to the program's end."""

    def work():
        gdb.execute(setup, to_string=True)
        gdb.execute("continue", to_string=True)

    best_of(1, work)
