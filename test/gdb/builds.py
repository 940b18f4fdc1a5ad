"""The ways of building ggml that the tests cover. test/test.mk makes them."""

import pytest

MATRIX = ["conda", "old", "old-stripped", "wide", "wide-stripped"]
WITH_LLAMA = [
    "current",
    "current-stripped",
    *(pytest.param(build, marks=pytest.mark.matrix) for build in MATRIX),
]
EVERY_BUILD = [*WITH_LLAMA, "static"]
