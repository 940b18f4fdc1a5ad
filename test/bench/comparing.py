"""Times `ml diff`, `ml plot` and `ml save` in a real gdb, each beside its peer in the same run."""

import os
import tempfile

from debugger import Debugger
from timing import measure, milliseconds, prepare, report


def beside(name, peer, own):
    return f"{name} {milliseconds(peer)}: {peer / own:.1f}x"


def run(debugger):
    print("Comparing, plotting and saving 1024 MiB of f32, live")
    own = measure(debugger, "command", "ml diff tensors[0], tensors[1]")
    peer = measure(debugger, "numpy_diff", "tensors[0]", "tensors[1]")
    report("ml diff, two tensors", milliseconds(own), beside("numpy", peer, own), "5x")
    peer = measure(debugger, "lean_numpy_diff", "tensors[0]", "tensors[1]")
    report("", "", beside("numpy, blind to NaN, in f32", peer, own))
    own = measure(debugger, "command", "ml plot -hist tensors[0]")
    peer = measure(debugger, "numpy_histogram", "tensors[0]")
    report("ml plot -hist", milliseconds(own), beside("numpy", peer, own), "5x")

    dump = "dump binary memory dumped tensors[0]->data (char*)tensors[0]->data+tensors[0]->nb[3]"
    own = measure(debugger, "new_file", "ml save saved.npy tensors[0]", "saved.npy")
    peer = measure(debugger, "new_file", dump, "dumped")
    report("ml save", milliseconds(own), beside("dump binary memory", peer, own), "2x")

    debugger("ml save saved.npy tensors[0]")
    commands = ["ml diff -file saved.npy tensors[1]", "ml plot -o plot.png tensors[0]"]
    for text in commands:
        report(text.rpartition(" ")[0], milliseconds(measure(debugger, "command", text)))
    most = max(measure(debugger, "extra_memory", text) for text in commands)
    report("extra memory for diff or plot", f"{most / 2**20:.1f} MiB", "", "32 MiB")


# BLAS would start threads for each small dot product, and so flatter mlpeek.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
with (
    tempfile.TemporaryDirectory() as folder,
    Debugger.stopped_in(folder, "current", "large", "f32", 1024, "f32", 1024) as stopped,
):
    prepare(stopped)
    run(stopped)
