"""Where make installed the packages under test."""

import os
from pathlib import Path

CACHE = Path(os.environ["MLPEEK_CACHE"])
LLAMA = Path(os.environ["MLPEEK_LLAMA"])
CONDA_LLAMA = Path(os.environ["MLPEEK_CONDA_LLAMA"])
TVM = Path(os.environ["MLPEEK_TVM"])
TVM_OLD = Path(os.environ["MLPEEK_TVM_OLD"])
XGBOOST = Path(os.environ["MLPEEK_XGBOOST"])
XGBOOST_DEBUG = Path(os.environ["MLPEEK_XGBOOST_DEBUG"])
XGBOOST_MATRIX = [Path(each) for each in os.environ["MLPEEK_XGBOOST_MATRIX"].split()]
RELAY = Path(os.environ["MLPEEK_RELAY"])
RELAY_FIRST = Path(os.environ["MLPEEK_RELAY_FIRST"])
RELAY_LAST = Path(os.environ["MLPEEK_RELAY_LAST"])
TVM_BETWEEN = Path(os.environ["MLPEEK_TVM_BETWEEN"])
