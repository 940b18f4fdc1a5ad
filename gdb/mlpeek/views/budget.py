"""Keeps automatic displays quick, however large and however many the tensors are."""

from __future__ import annotations

import math
from collections.abc import Hashable

from mlpeek import settings
from mlpeek.views.tensor import Memo, Storage, Tensor

# Once a budget is spent, each further tensor still gets this fraction of one.
_LEAST_SHARE = 64
# A separate read takes about as long as scanning this many elements.
_READ_COST = 1024


class Budget:
    """Shared by all that one stop or one command displays."""

    def __init__(self) -> None:
        self.memo: Memo = {}
        self._spent = 0
        self._granted: dict[Hashable, int] = {}

    def affordable_part(self, tensor: Tensor) -> Tensor | None:
        """As much of the start of the tensor's memory as may be scanned now."""
        storage = tensor.storage()
        is_remote = storage.target.kind == "remote"
        whole = settings.current[settings.REMOTE_SCAN_BUDGET if is_remote else settings.SCAN_BUDGET]
        if not whole:
            return None
        # Debuggers format a value several times over. Each time must give the same text.
        key = (storage.address, tensor.axes, whole)
        price = _price_of_element(tensor, storage)
        if key not in self._granted:
            self._granted[key] = max(whole - self._spent, whole // _LEAST_SHARE)
            self._spent += min(self._granted[key], math.ceil(tensor.elements * price))

        left = max(int(self._granted[key] / price), 1)
        counts = list(tensor.shape)
        strides = [abs(axis.stride) for axis in tensor.axes if axis.shown]
        for axis in sorted(range(len(counts)), key=lambda axis: strides[axis] or math.inf):
            counts[axis], left = max(min(counts[axis], left), 1), left // max(counts[axis], 1)
        return tensor.sliced([slice(count) for count in counts])


def _price_of_element(tensor: Tensor, storage: Storage) -> float:
    """In contiguous f32 elements. Gaps cost the bytes read through them, or a read to skip them."""
    format_ = storage.encoding.format
    run = max(len(tensor.axes[storage.block_axis].indexes), 1) if format_.block_size > 1 else 1
    cost = float(run * (4 if format_.value_code in "diqIQ" else 1))
    elements, reach = run, run * format_.block_bytes / format_.block_size
    for stride, count in sorted(
        (abs(axis.stride * axis.indexes.step), len(axis.indexes))
        for index, axis in enumerate(tensor.axes)
        if len(axis.indexes) > 1 and (format_.block_size == 1 or index != storage.block_axis)
    ):
        cost = (cost + min(max(stride - reach, 0) / 4, _READ_COST)) * count
        elements, reach = elements * count, max(reach, stride * count)
    return max(cost / elements, 1)
