"""Puts numpy's arrays into the ggml tensors of a stopped program."""

import numpy as np
from hypothesis import strategies as st

TYPES = {"f4": "F32", "f2": "F16", "f8": "F64", "i1": "I8", "i2": "I16", "i4": "I32", "i8": "I64"}

# Most are small; the rest span several tiles, with ragged ends.
shapes = st.lists(st.integers(1, 7), min_size=1, max_size=4).map(tuple) | st.sampled_from(
    [(70001,), (300, 701), (3, 66000), (5, 3, 130, 67), (40000, 3), (900, 700)]
)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def place(debugger, name, array, order=None):
    """`order` lists the array's axes as they are to lie in memory, outermost first."""
    order = list(order or range(array.ndim))
    stored = np.ascontiguousarray(array.transpose(order))
    stored.tofile(debugger.folder / "placed")
    counts = [*array.shape[::-1], 1, 1, 1][:4]
    strides = [stored.strides[order.index(axis)] for axis in range(array.ndim)][::-1]
    strides = [*strides, *[stored.nbytes] * 3][:4]
    debugger(f"restore placed binary (long){name}->data")
    fields = [f"type = GGML_TYPE_{TYPES[array.dtype.str[1:]]}"]
    fields += (f"ne[{axis}] = {count}" for axis, count in enumerate(counts))
    fields += (f"nb[{axis}] = {stride}" for axis, stride in enumerate(strides))
    debugger.poke(", ".join(f"{name}->{field}" for field in fields))


def random_values(generator, shape, dtype):
    """Floats get a few of each special value, half of the time."""
    dtype = np.dtype(dtype)
    if dtype.kind != "f":
        return generator.integers(-100 * (dtype.kind == "i"), 100, shape).astype(dtype)
    values = (generator.standard_normal(shape) * 10).astype(dtype)
    for special in (np.nan, np.inf, -np.inf, 0) * int(generator.integers(2)):
        values.flat[generator.integers(values.size, size=generator.integers(3))] = special
    return values
