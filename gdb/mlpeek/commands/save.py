"""`ml save`."""

from __future__ import annotations

import struct

from mlpeek.commands.arguments import Arguments, file_name, split_word
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import tensor_operand
from mlpeek.commands.values import marked
from mlpeek.errors import PeekError
from mlpeek.files import replacing
from mlpeek.text import quoted
from mlpeek.views.tensor import naming
from mlpeek.views.tensor_text import source_text

_KINDS = {"f": "float", "i": "int", "u": "uint"}


def _npy_header(descr: str, shape: tuple[int, ...]) -> bytes:
    """Format 1.0, padded so that the data starts on a multiple of 64."""
    text = repr({"descr": descr, "fortran_order": False, "shape": shape})
    text += " " * (-(len(text) + 11) % 64) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode()


def _save(session: Session, arguments: Arguments) -> Report:
    """Write a tensor to a NumPy .npy file.
    Usage: ml save [-slice S] [-json] FILE TENSOR

    Quantized and narrow floats become float32. The file is row-major, so a ggml
    shape is reversed in it. FILE is replaced only once the whole tensor is written.
    """
    word, rest = split_word(arguments.rest)
    if not rest:
        raise PeekError("usage: ml save [-slice S] FILE TENSOR")
    path = file_name(word)
    tensor = tensor_operand(session, arguments._replace(rest=rest))
    shape = tuple(tensor.inside_out(tensor.shape)[::-1])
    with replacing(path) as file, naming(tensor), tensor.opened() as (elements, source):
        code = elements.format.value_code
        kind = (
            "b"
            if tensor.dtype == "bool"
            else "f"
            if code in "fd"
            else "u"
            if code.isupper()
            else "i"
        )
        size = struct.calcsize(code)
        file.write(_npy_header(f"<{kind}{size}", shape))
        file.flush()
        elements.write(file.fileno())
    dtype = "bool" if kind == "b" else f"{_KINDS[kind]}{8 * size}"
    line = f"Saved {tensor.title} to {quoted(path)} as {dtype} {shape}"
    report = Report(
        [", ".join(filter(None, [line, source_text(source)]))],
        {"file": path, "name": tensor.name, "dtype": dtype, "shape": shape, "source": source.kind},
    )
    return marked(tensor, report)


SAVE = Command("save", _save, {"-slice": "S"}, "file and tensor")
