"""Times the inspecting commands in a real gdb, each beside its peer in the same run."""

import tempfile

import models
from debugger import Debugger
from packages import CACHE
from timing import measure, milliseconds, prepare, report

MIB = 1 << 20


def large_tensors(folder):
    sizes = {"f32": 1024, "q4_K": 144, "q6_K": 210, "q8_0": 272, "f16": 512, "i32": 256}
    arguments = [part for pair in sizes.items() for part in pair]
    with Debugger.stopped_in(folder, "current", "large", *arguments) as debugger:
        prepare(debugger)
        print("Commands on large tensors, live")
        first = measure(debugger, "command", "print *tensors[0]", 1)
        for index, name in enumerate(list(sizes)[:4]):
            own = measure(debugger, "command", f"ml stats tensors[{index}]")
            peer = measure(debugger, "numpy_stats", f"tensors[{index}]")
            beside = f"{'gguf + ' * bool(index)}numpy {milliseconds(peer)}: {peer / own:.1f}x"
            work = f"ml stats, {sizes[name]} MiB of {name}"
            report(work, milliseconds(own), beside, "10x" if index else "5x")
        debugger("set ml threads 1")
        own = measure(debugger, "command", "ml stats tensors[0]")
        whole = [(int(debugger.value("/d tensors[0]->data")), 1024 * MIB)]
        bare = f"bare process_vm_readv {milliseconds(measure(debugger, 'bare_read', whole))}"
        report("ml stats, 1024 MiB of f32, one thread", milliseconds(own), bare)
        debugger("set ml threads 0")

        report("print, the first of a session", milliseconds(first))
        operands = [*(f"tensors[{index}]" for index in range(len(sizes))), "transposed", "endless"]
        slowest = max(measure(debugger, "command", f"print *{name}") for name in operands)
        report(f"print, the slowest of {len(operands)} tensors", milliseconds(slowest), "", "50 ms")
        commands = ["ml stats tensors[0]", "print *transposed", "ml save saved.npy transposed"]
        most = max(measure(debugger, "extra_memory", text) for text in commands)
        report("extra memory for stats, print or save", f"{most / MIB:.1f} MiB", "", "32 MiB")


def large_model(folder):
    path = CACHE / "bench-18-layers.gguf"
    if not path.exists():
        models.write_large_model(path.with_suffix(".part"), layers=18).rename(path)
    with Debugger.stopped_in(folder, "current", "generate", "-s", "-n1", "-t2", path) as debugger:
        prepare(debugger)
        print(f"A {path.stat().st_size / 2**30:.1f} GiB model in llama.cpp, live")
        report("ml list", milliseconds(measure(debugger, "command", "ml list", 1)), "", "500 ms")
        ranges = {
            (int(debugger.value(f"/d {tensor}.data")), int(debugger.value(f"{tensor}.nb[3]")))
            for found in debugger.tensors(r".*\.weight$", r"cache_._l\d+$")
            for tensor in [f"$ml({found['address']})"]
        }
        peer = measure(debugger, "bare_read", sorted(ranges))
        for threads, label in ((0, "ml scan"), (1, "ml scan, one thread")):
            debugger(f"set ml threads {threads}")
            own = measure(debugger, "command", "ml scan")
            beside = f"bare process_vm_readv {milliseconds(peer)}: {peer / own:.0%}"
            report(label, milliseconds(own), beside, "" if threads else "80%")


with tempfile.TemporaryDirectory() as scratch:
    large_tensors(scratch)
    large_model(scratch)
