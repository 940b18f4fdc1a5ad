"""What catches and traces make of a training run's splits and gradients."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlpeek.native.tensor import Elements
from mlpeek.text import table
from mlpeek.views.tensor_text import survey, survey_text
from mlpeek.views.training import Gradients, Split, values_text
from mlpeek.watch.watch import Event

_NAMES = {"labels": "label", "weights": "weight", "base_margin": "base margin"}


def split_event(splits: Sequence[Split]) -> Event:
    """A tree with vector leaves makes several at once."""
    lines = [f"split of {splits[0].text}", *(f"  and of {split.text}" for split in splits[1:])]
    return Event(lines, {"cause": "split", "splits": [split._asdict() for split in splits]})


def gradient_event(gradients: Gradients) -> Event | None:
    """None if they are all finite."""
    tensor = gradients.tensor
    if tensor.read(Elements.is_finite):
        return None
    found = survey(tensor)
    *place, part = tensor.coordinates(found.first_bad)
    row, target = (*place, 0)[:2]
    if len(place) == 1:  # Before 2.1 a row's targets follow each other.
        row, target = divmod(place[0], gradients.targets)
    gradient, hessian = tensor.sliced(place).read(Elements.values)
    inputs = gradients.inputs(row)
    culprit = next((name for name in inputs if not all(map(math.isfinite, inputs[name]))), None)
    verdict = (
        f"the {_NAMES[culprit]} of row {row} is not finite"
        if culprit
        else "unknown; it came from the objective, or from the predictions that it was given"
    )
    kind = "NaN" if math.isnan((gradient, hessian)[part]) else "Inf"
    of_target = f", target {target}" * (gradients.targets > 1)
    rows = [
        ("value", f"grad={values_text([gradient])} hess={values_text([hessian])}"),
        *((_NAMES[name], values_text(values)) for name, values in inputs.items()),
        ("all", f"{tensor.type_text}, {survey_text(found)}"),
        ("cause", verdict),
    ]
    first = f"{kind} in the gradients of round {gradients.round}, first in row {row}{of_target}"
    data = {
        "cause": "nonfinite-gradient",
        "culprit": culprit,
        "verdict": verdict,
        "round": gradients.round,
        "row": row,
        "target": target,
        "gradient": gradient,
        "hessian": hessian,
        "nonfinite": found.stats.nonfinite,
    }
    return Event([first, *(f"  {line}" for line in table(rows))], data)
