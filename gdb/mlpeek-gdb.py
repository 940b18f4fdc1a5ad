"""Loads mlpeek into gdb: `source mlpeek-gdb.py`. Running it again does no harm."""


def _load_mlpeek() -> None:
    import importlib.util
    import os
    import sys

    if "mlpeek" not in sys.modules:
        here = os.path.dirname(os.path.realpath(__file__))
        spec = importlib.util.spec_from_file_location("mlpeek", f"{here}/mlpeek/__init__.py")
        assert spec and spec.loader
        sys.modules["mlpeek"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["mlpeek"])

    from mlpeek.frontends.gdb import register

    register()


_load_mlpeek()
del _load_mlpeek
