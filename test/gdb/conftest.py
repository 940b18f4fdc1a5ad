import models
import pytest
from debugger import Debugger
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """objects.cpp with debug information. Tests that damage it use `fresh_objects`."""
    with Debugger.stopped_in(tmp_path_factory.mktemp("objects"), "current", "objects") as debugger:
        yield debugger


@pytest.fixture
def fresh_objects(tmp_path):
    with Debugger.stopped_in(tmp_path, "current", "objects") as debugger:
        yield debugger


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """model("Q4_0") is the path of a tiny clean model of that kind."""
    folder = tmp_path_factory.mktemp("models")

    def path_of(kind="F16"):
        path = folder / f"{kind}.gguf"
        if path.exists():
            return path
        if kind in ("F16", "MOE"):
            return models.write_model(path, experts=4 * (kind == "MOE"))
        return models.quantize(path_of(), path, kind)

    return path_of


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    """A program whose tensors `one` and `other` take whatever arena.place() gives them."""
    with Debugger.stopped_in(tmp_path_factory.mktemp("arena"), "current", "arena") as debugger:
        yield debugger
