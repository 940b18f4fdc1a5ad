"""What `ml why` knows about one node: its values, its inputs' values, and a verdict."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mlpeek.text import table
from mlpeek.views.tensor import Tensor
from mlpeek.views.tensor_text import Survey, survey_text

_MAX_SPANS = 6


class Evidence(NamedTuple):
    tensor: Tensor
    node: int | None  # None for a weight or an input of the graph
    survey: Survey | None
    note: str = ""  # why there is no survey, or when it was taken

    @property
    def title(self) -> str:
        return self.tensor.title if self.node is None else f"#{self.node} {self.tensor.title}"

    @property
    def text(self) -> str:
        if not self.survey:
            return f"<{self.note}>"
        return survey_text(self.survey) + (f" ({self.note})" if self.note else "")


class Verdict(NamedTuple):
    cause: str
    culprit: str | None  # a tensor's name
    text: str
    origin: tuple[int, int] | None = None  # the first and last node that may have started it


class Finding(NamedTuple):
    graph: int | None
    op: str
    output: Evidence
    inputs: dict[int, Evidence]  # by slot
    pattern: str
    verdict: Verdict | None  # None if nothing is amiss
    notes: list[str]
    details: Mapping[str, object] = {}  # for JSON alone

    @property
    def place(self) -> str:
        graph = f"graph {self.graph}, " if self.graph else ""
        return f"{graph}node {self.output.title} = {self.op}"


def spans_text(indexes: Iterable[int], among: Iterable[int]) -> str:
    """Runs of nodes, such as `#3 to #9, #12`. Only a node in `among` can break a run."""
    members, runs = set(indexes), []
    follows = False
    for index in among:
        if index in members and not follows:
            runs.append([index, index])
        follows = index in members
        if follows:
            runs[-1][1] = index
    shown = [f"#{a}" if a == b else f"#{a} to #{b}" for a, b in runs[:_MAX_SPANS]]
    return ", ".join(shown) + ", ..." * (len(runs) > _MAX_SPANS)


def finding_lines(finding: Finding) -> list[str]:
    rows = [("output", finding.output.text)]
    rows += [("where", finding.pattern)] * bool(finding.pattern)
    for slot, evidence in finding.inputs.items():
        rows += [(f"src[{slot}]", evidence.title), ("", f"  {evidence.text}")]
    rows += [("note", note) for note in finding.notes]
    rows += [("cause", finding.verdict.text)] if finding.verdict else []
    return [f"  {line}" for line in table(rows)]
