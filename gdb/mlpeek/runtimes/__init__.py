"""Each runtime turns memory into views. A new one is a folder here and an entry in RUNTIMES."""

from mlpeek.runtimes.ggml.runtime import GGML
from mlpeek.runtimes.tvm.runtime import TVM
from mlpeek.runtimes.xgboost.runtime import XGBOOST

RUNTIMES = (GGML, TVM, XGBOOST)
GRAPHS = next(runtime.graphs for runtime in RUNTIMES if runtime.graphs)
TRAINING = next(runtime.training for runtime in RUNTIMES if runtime.training)
