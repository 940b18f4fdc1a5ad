"""Times XGBoost's printers and `ml trees`, beside XGBoosterDumpModel in the process."""

import tempfile

from boosting import DEBIAN, WHEEL, Trainer
from timing import measure, milliseconds, prepare, report

FOREST = "rows=1000 rounds=10000 tree_method=hist max_bin=32 eta=0.0001 lambda=0 nthread=2"

for build in (DEBIAN, WHEEL):
    with tempfile.TemporaryDirectory() as scratch, Trainer(scratch, build) as trainer:
        trainer.train(FOREST)
        peer = float((trainer.folder / "program.out").read_text())
        nodes = trainer.dump().count("cover=")
        prepare(trainer)
        print(f"XGBoost, {build.name}, live: 10000 trees, {nodes} nodes")
        first = measure(trainer, "command", "print booster", 1)
        report("print booster, the first of a session", milliseconds(first), "", "50 ms")
        report("print booster, later", milliseconds(measure(trainer, "command", "print booster")))
        for work, target in (("ml trees -stats", "2x"), ("ml trees -stats -o trees.txt", "")):
            own = measure(trainer, "command", f"{work} booster", 3)
            beside = f"XGBoosterDumpModel {milliseconds(peer)}: {peer / own:.1f}x"
            report(work, milliseconds(own), beside, target)
        assert (trainer.folder / "trees.txt").read_text() == trainer.dump() + "\n"
        report("ml list", milliseconds(measure(trainer, "command", "ml list", 1)))
