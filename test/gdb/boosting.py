"""The builds of XGBoost that the tests cover, and ways to train with boosting.c."""

import re
import subprocess
from typing import NamedTuple

import pytest
from debugger import Debugger, fixture
from packages import XGBOOST, XGBOOST_DEBUG, XGBOOST_MATRIX


class Build(NamedTuple):
    name: str
    path: str

    @property
    def release(self):
        return tuple(map(int, re.search(r"(\d+)\.(\d+)\.\d+$", self.name).groups()))


def _packaged(folder):
    inside = "lib" if "conda" in folder.name else "xgboost/lib"
    return Build(folder.name, str(folder / inside / "libxgboost.so"))


DEBIAN = Build("debian-1.7.4", "libxgboost.so")
WHEEL, DEBUG = _packaged(XGBOOST), _packaged(XGBOOST_DEBUG)


def builds(quick):
    """Every build. `make check` covers only the quick ones."""
    every = [DEBIAN, *map(_packaged, XGBOOST_MATRIX), DEBUG]
    return [
        pytest.param(build, id=build.name, marks=() if build in quick else pytest.mark.matrix)
        for build in every
    ]


MODELS = {
    "hist": "tree_method=hist",
    "approx": "tree_method=approx max_depth=4",
    "pruned": "tree_method=exact gamma=150",
    "categorical": "tree_method=hist named=1 max_depth=4",
    "dart": "booster=dart rate_drop=0.5 max_depth=3",
    "forest": "classes=3 num_class=3 objective=multi:softprob num_parallel_tree=2 max_depth=2",
    "linear": "booster=gblinear classes=3 num_class=3 objective=multi:softprob",
    "vector": "tree_method=hist targets=4 multi_strategy=multi_output_tree max_depth=3",
}


class Trainer(Debugger):
    """conda-forge's library is stripped first, as a distribution's would be."""

    def __init__(self, folder, build):
        super().__init__(folder, fixture("xgboost", "boosting"))
        self.build, self.library = build, build.path
        if "conda" in build.name:
            self.library = str(self.folder / "libxgboost.so")
            subprocess.run(["strip", "-s", "-o", self.library, build.path], check=True)
            self(f"set environment LD_LIBRARY_PATH={build.path.rpartition('/')[0]}")

    def start(self, arguments):
        (self.folder / "dump.txt").unlink(missing_ok=True)
        return self.run(self.library, *arguments.split())

    def train(self, arguments):
        output = self.start(arguments)
        assert self.stop.get("signal-name") == "SIGTRAP", (self.folder / "program.err").read_text()
        return output

    def dump(self):
        return (self.folder / "dump.txt").read_text().rstrip("\n")

    def fields(self, operand, depth=1):
        return self.json(f"ml object -depth {depth} {operand}")["fields"]
