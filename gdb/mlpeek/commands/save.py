"""`ml save`."""

from __future__ import annotations

from mlpeek.commands.arguments import Arguments, file_name, split_word
from mlpeek.commands.command import Command, Report, Session
from mlpeek.commands.operands import tensor_operand
from mlpeek.commands.values import marked
from mlpeek.errors import PeekError
from mlpeek.files import replacing
from mlpeek.text import quoted
from mlpeek.views.npy import npy_shape, write_npy
from mlpeek.views.tensor import naming
from mlpeek.views.tensor_text import source_text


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
    shape = npy_shape(tensor)
    with replacing(path) as file, naming(tensor):
        dtype, source = write_npy(tensor, file)
    line = f"Saved {tensor.title} to {quoted(path)} as {dtype} {shape}"
    report = Report(
        [", ".join(filter(None, [line, source_text(source)]))],
        {"file": path, "name": tensor.name, "dtype": dtype, "shape": shape, "source": source.kind},
    )
    return marked(tensor, report)


SAVE = Command("save", _save, {"-slice": "S"}, "file and tensor")
