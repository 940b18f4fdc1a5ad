"""Where XGBoost raises the errors that its C API reports."""

from __future__ import annotations

from collections.abc import Callable

from mlpeek.errors import UnreadableError
from mlpeek.runtimes.protocol import Raised
from mlpeek.runtimes.xgboost.library import class_at, modules
from mlpeek.target.hooks import Handler, Hit
from mlpeek.target.memory import c_string, word

_MAX_MESSAGE = 2**16
_COUNTING_CALL = 128  # bytes; the call that fails is at the start of that function


def _is_counting_gpus(hit: Hit) -> bool:
    """A CUDA build with no driver raises an error there, and catches it itself."""
    spaces = ("curt", "common")
    names = (f"xgboost::{space}::AllVisibleGPUs" for space in spaces)
    entries = [at for name in names for at in hit.target().function_addresses(name)]
    # gdb names no frame in a library whose symbols are misfiled.
    return any(
        "AllVisibleGPUs" in frame.function
        if frame.function
        else any(0 < frame.pc - at < _COUNTING_CALL for at in entries)
        for frame in hit.frames()
    )


def error_hooks(on_error: Callable[[Raised], bool]) -> dict[str, Handler]:
    """The C API catches each one later, and only another kind of exception is new there."""
    thrown: dict[int, str] = {}  # by thread

    def message_at(hit: Hit, address: int) -> str:
        text = c_string(hit.target(), address, _MAX_MESSAGE) or ""
        return text.partition("\nStack trace:")[0].rstrip()

    def throws(hit: Hit) -> bool:
        target, exception = hit.target(), hit.argument(0)
        if not modules(target) or class_at(target, exception) != "dmlc::Error":
            return False
        if _is_counting_gpus(hit):
            return False
        try:  # A std::runtime_error has its text after its vtable pointer.
            message = thrown[hit.thread_id()] = message_at(hit, word(target, exception + 8))
        except UnreadableError:
            return False
        return on_error(Raised("XGBoostError", message, None))

    def reports(hit: Hit) -> bool:
        message = message_at(hit, hit.argument(0))
        is_new = thrown.pop(hit.thread_id(), None) != message
        return is_new and on_error(Raised("XGBoostError", message, None))

    return {"__cxa_throw": throws, "XGBAPISetLastError": reports}
