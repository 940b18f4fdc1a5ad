"""The values behind `set ml`."""

from __future__ import annotations

from typing import NamedTuple


class Setting(NamedTuple):
    name: str
    default: int
    least: int
    most: int
    meaning: str


_MOST = 2**31 - 1
SCAN_BUDGET = Setting(
    "scan-budget", 2**24, 0, _MOST, "how many elements `print` and the variables view may scan"
)
REMOTE_SCAN_BUDGET = Setting(
    "remote-scan-budget", 2**16, 0, _MOST, "the scan budget for remote targets, which are slow"
)
EDGE_ITEMS = Setting("edge-items", 3, 1, _MOST, "how many values to show at each end of an axis")
PRECISION = Setting("precision", 4, 1, 17, "how many significant digits to show")
THREADS = Setting("threads", 0, 0, 8, "how many threads may scan a tensor; 0 is one for each CPU")

ALL = (SCAN_BUDGET, REMOTE_SCAN_BUDGET, EDGE_ITEMS, PRECISION, THREADS)
current = {setting: setting.default for setting in ALL}
