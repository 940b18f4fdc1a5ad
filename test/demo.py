"""Plants a NaN in a quantized model, and hunts it in the real llama.cpp under gdb."""

import os
import subprocess

import models
import numpy as np
from debugger import ROOT, fixture

FOLDER = ROOT / "build/demo"
COMMANDS = (
    "ml catch nan",
    "run -t 4 bad.gguf",
    'print $ml_tensor("ffn_out-2")',
    'ml print -around-nan "blk.2.ffn_down.weight"',
    "ml graph ffn_.*-2 l_out-2",
    "ml next",
    r"ml scan blk\.",
)

FOLDER.mkdir(parents=True, exist_ok=True)
clean = models.quantize(models.write_model(FOLDER / "f16.gguf"), FOLDER / "clean.gguf", "Q4_K_M")
models.edited(
    clean, FOLDER / "bad.gguf", {"blk.2.ffn_down.weight": models.set_scale(37, 1, np.nan)}
)
program = fixture("current", "generate")

print(
    "\nOne scale in this Q4_K_M model is NaN. llama.cpp reports nothing, and generates:\n",
    flush=True,
)
subprocess.run([program, "bad.gguf"], cwd=FOLDER, check=True)
print("\nThe same program under gdb:", flush=True)
script = ["set print thread-events off"]
for command in COMMANDS:
    script += ["echo \\n(gdb) " + command.replace("\\", "\\\\") + "\\n", command]
(FOLDER / "commands.gdb").write_text("\n".join(script))
launcher = [ROOT / "gdb/bin/mlpeek", "gdb", "-q", "-nx", "-batch", "-x", "commands.gdb", program]
subprocess.run(launcher, cwd=FOLDER, check=True)
print(
    "\nTo try it yourself:\n"
    f"  gdb/bin/mlpeek gdb --args {os.path.relpath(program)} {os.path.relpath(FOLDER)}/bad.gguf"
)
