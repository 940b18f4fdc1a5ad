"""A line for each node or split, without stopping."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from mlpeek.errors import PeekError
from mlpeek.files import write_failure
from mlpeek.views.graph import Step
from mlpeek.views.llama_text import llama_text
from mlpeek.views.slices import selection_text
from mlpeek.views.tensor_text import heading, survey, survey_text
from mlpeek.watch.recording import Recorder
from mlpeek.watch.watch import Scope, Watch


def _line(step: Step) -> str:
    tensor = step.tensor()
    start = f"graph {step.graph} #{step.index} {heading(tensor)}"
    if step.hidden:
        return f"{start} <{step.hidden}>\n"
    written = step.written()
    part = ""
    if (written.address, written.shape) != (tensor.address, tensor.shape):
        part = (
            f"wrote {selection_text(written)}: " if written.address == tensor.address else "wrote: "
        )
    return f"{start}, {part}{survey_text(survey(written._replace(is_mask=tensor.is_mask)))}\n"


class Trace(Watch):
    def __init__(
        self,
        scope: Scope,
        console: Callable[[str], None],
        path: str | None,
        subject: str,
        *,
        is_llama: bool,
    ):
        super().__init__(scope)
        self.path, self.subject = path, subject
        self.is_llama = is_llama
        self._console = console
        self._file: TextIO | None = None
        if path:
            try:
                self._file = open(path, "w", encoding="utf-8")  # noqa: SIM115 - close() ends it
            except OSError as error:
                raise write_failure(path, error) from None

    def _examine(self, step: Step) -> None:
        is_readable = self._can_read(step)
        # The callback has no words for a node without values, and they would spoil a comparison.
        if self.is_llama and not is_readable:
            return
        self.write(llama_text(step.tensor()) if self.is_llama else _line(step))

    def write(self, text: str) -> None:
        if not self._file:
            self._console(text)
            return
        try:
            self._file.write(text)
            self._file.flush()
        except OSError as error:
            raise PeekError(
                f"{write_failure(self.path or '', error)}; `ml trace -off` ends the trace"
            ) from None

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # Each write was flushed, so a failure has been reported.
                self._file.close()


class SavingTrace(Trace):
    """It also records each node, and shows lines only if they go to a file."""

    def __init__(
        self,
        scope: Scope,
        console: Callable[[str], None],
        path: str | None,
        recorder: Recorder,
        *,
        is_llama: bool,
    ):
        self.recorder = recorder
        super().__init__(scope, console, path, "node", is_llama=is_llama)

    def restart(self) -> None:
        super().restart()
        if self.recorder.nodes and not self.recorder.ending:
            self._end("it holds one run, and another has begun")

    def _end(self, reason: str) -> None:
        self.recorder.end(reason)
        self._console(f"mlpeek: the recording ends with {self.recorder.summary}: {reason}\n")

    def _examine(self, step: Step) -> None:
        if self.recorder.ending and not self.path:
            return
        if not self.recorder.ending and step.is_computed and (stats := step.stats()):
            self.recorder.add(step, stats)
            if self.recorder.ending:
                self._end(self.recorder.ending)
        if self.path:
            super()._examine(step)
        else:
            self._can_read(step)

    def remarks(self) -> list[str]:
        return [f"the recording has {self.recorder.summary}"]

    def close(self) -> None:
        self.recorder.end("the trace is off")
        super().close()
