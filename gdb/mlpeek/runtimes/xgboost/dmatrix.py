"""What a DMatrixHandle leads to, checked against its invariants."""

from __future__ import annotations

import bisect
import struct
from contextlib import suppress

from mlpeek.errors import DeviceError, PeekError
from mlpeek.runtimes.xgboost.arrays import array_of, flat_tensor, tensor_of
from mlpeek.runtimes.xgboost.library import class_at, expect, library_of
from mlpeek.target.protocol import Target
from mlpeek.target.values import Array, Value
from mlpeek.views.tensor import Axis, Tensor

KINDS = {
    "xgboost::data::SimpleDMatrix": "DMatrix",
    "xgboost::data::IterativeDMatrix": "QuantileDMatrix",
    "xgboost::data::SparsePageDMatrix": "external-memory DMatrix",
    "xgboost::data::ExtMemQuantileDMatrix": "ExtMemQuantileDMatrix",
    "xgboost::data::DMatrixProxy": "proxy DMatrix",
}
# What users call each of MetaInfo's arrays.
INFO = {
    "labels": "labels",
    "weights": "weights_",
    "base_margin": "base_margin_",
    "group_starts": "group_ptr_",
    "label_lower_bound": "labels_lower_bound_",
    "label_upper_bound": "labels_upper_bound_",
    "feature_weights": "feature_weights",
}
_BIN_CODES = {1: "B", 2: "H", 4: "I"}


def _row_range(starts: Array, row: int) -> range:
    start, end = starts.unpacked("Q", range(row, row + 2))
    expect(start <= end, f"row {row} ends before it starts")
    return range(start, end)


class Page:
    """Rows in compressed form, from which missing values are absent."""

    def __init__(self, page: Value, rows: int, present: int) -> None:
        self.starts, self.entries = array_of(page["offset"]), array_of(page["data"])
        expect(
            self.starts.length == rows + 1
            and int(self.starts.at(rows)) == self.entries.length == present,
            "its rows do not match its shape",
        )

    def row(self, number: int) -> dict[int, float]:
        indexes, item = _row_range(self.starts, number), self.entries.item
        column, value = item.fields["index"].offset, item.fields["fvalue"].offset
        expect(column + 4 <= value, "xgboost::Entry has an unknown layout")
        layout = f"<{column}xI{value - column - 4}xf{item.size - value - 4}x"
        return dict(struct.iter_unpack(layout, self.entries.raw(indexes)))

    def member(self, name: str) -> Tensor:
        """One member of every entry."""
        field = self.entries.item.fields[name]
        tensor = flat_tensor(
            self.entries._replace(item=field.type, address=self.entries.address + field.offset)
        )
        return tensor._replace(axes=(Axis(range(self.entries.length), self.entries.item.size),))


class Quantiles:
    """Each feature's cuts, and the bin that each present value fell in."""

    def __init__(self, index: Value, rows: int, columns: int) -> None:
        self._starts = array_of(index["row_ptr"])
        self._cuts = array_of(index["cut"]["cut_values_"])
        first_cuts = array_of(index["cut"]["cut_ptrs_"])
        expect(
            (self._starts.length, first_cuts.length) == (rows + 1, columns + 1)
            and int(first_cuts.at(columns)) == self._cuts.length,
            "its bins do not match its shape",
        )
        self._first_cuts, self._index = first_cuts, index["index"]
        self.bin_count = self._cuts.length

    def cuts(self, feature: int) -> Tensor:
        start, end = self._first_cuts.unpacked("I", range(feature, feature + 2))
        expect(start <= end <= self._cuts.length, "its cuts are out of order")
        return flat_tensor(
            self._cuts._replace(address=self._cuts.address + 4 * start, length=end - start)
        )

    def row(self, number: int) -> dict[int, int]:
        """Bins count from 0 within each feature."""
        indexes, size = _row_range(self._starts, number), int(self._index["binTypeSize_"])
        expect(size in _BIN_CODES, "its bins have no valid size")
        raw = array_of(self._index["data_"]).raw(range(size * indexes.start, size * indexes.stop))
        bins = struct.unpack(f"<{len(indexes)}{_BIN_CODES[size]}", raw)
        if self._index["bin_offset_"].array().length:  # It is dense, and so has them that way.
            return dict(enumerate(bins))
        firsts = self._first_cuts.unpacked("I")
        expect(max(bins, default=0) < max(self.bin_count, 1), "a bin is past the last cut")
        features = [bisect.bisect_right(firsts, each) - 1 for each in bins]
        return {feature: each - firsts[feature] for feature, each in zip(features, bins)}


class DMatrix:
    def __init__(self, target: Target, address: int) -> None:
        library, class_name = library_of(target, address), class_at(target, address)
        self.kind = KINDS[class_name]
        with library.checking(class_name):
            self._matrix = library.value(class_name, address)
            self.info = self._matrix["info_"]
            self.rows, self.columns, self.present = (
                int(self.info[name]) for name in ("num_row_", "num_col_", "num_nonzero_")
            )
            expect(max(self.rows, self.columns, self.present) < 2**48, "its shape is corrupt")
            for name in ("feature_names", "feature_type_names"):
                self.info[name].array()
            with suppress(DeviceError):
                for name in INFO:
                    self.tensor(name)
                self.page()
                if self._matrix.get("ghist_"):
                    self.quantiles()

    def tensor(self, name: str) -> Tensor:
        return tensor_of(self.info[INFO[name]])

    def page(self) -> Page | None:
        if not (pointer := self._matrix.get("sparse_page_")):
            return None
        if not (page := pointer.pointee()):
            raise PeekError("it has no rows")
        return Page(page, self.rows, self.present)

    def quantiles(self) -> Quantiles | None:
        """A plain DMatrix has them once `hist` or `approx` has trained on it."""
        pointer = self._matrix.get("ghist_", "gradient_index_")
        index = pointer and pointer.pointee()
        return Quantiles(index, self.rows, self.columns) if index else None

    @property
    def shape_text(self) -> str:
        return f"{self.kind} {self.rows} x {self.columns}, {self.present} present"
