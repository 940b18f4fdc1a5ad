"""Imports point one way, as docs/architecture.md says."""

import ast
import sys

from debugger import ROOT

PACKAGE = ROOT / "gdb/mlpeek"
LAYERS = ["native", "target", "views", "runtimes", "watch", "doctor", "commands", "frontends"]


def imports():
    """Each module's dotted parts, with those of each module that it imports."""
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((own, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((own, [*node.module.split("."), alias.name]) for alias in node.names)


def height(name):
    return LAYERS.index(name) if name in LAYERS else -1


def test_no_module_imports_from_a_layer_above():
    pairs = [(own, other) for own, other in imports() if other[0] == "mlpeek"]
    assert pairs
    assert [(own, other) for own, other in pairs if height(other[1]) > height(own[0])] == []


def test_runtimes_do_not_import_each_other():
    for own, other in imports():
        if own[0] == "runtimes" and len(own) > 2 and other[:2] == ["mlpeek", "runtimes"]:
            assert other[2] in (own[1], "protocol"), own


def test_only_the_standard_library_and_each_in_its_place():
    places = {"ctypes": "native", "gdb": "frontends"}
    for own, (other, *_) in imports():
        assert other in {*sys.stdlib_module_names, "mlpeek", "gdb", "typing_extensions"}, own
        assert places.get(other, own[0]) == own[0], own
