"""A trained model, whose activations have the outliers that random weights lack."""

import models
import numpy as np
import pytest
from hunting import has_exited, hunt, seeded, summary
from real_model import PROMPT, real_model

pytestmark = pytest.mark.matrix


@pytest.mark.parametrize("flags", [["-t1"], ["-t2", "-f"]])
def test_32_tokens_with_no_false_stop(flags, tmp_path):
    with hunt(
        tmp_path, "current-stripped", "generate", *flags, "-n32", "-p", PROMPT, real_model()
    ) as debugger:
        assert has_exited(debugger)
        assert "found nothing" in debugger.report
    tokens = (tmp_path / "program.out").read_text().split()
    assert (len(tokens), tokens[0]) == (32, "ĠParis")


def test_a_planted_fault_is_found(request, tmp_path):
    choices = seeded(request)
    layer, row = choices.randrange(29), choices.randrange(576)
    weight = f"blk.{layer}.ffn_down.weight"
    path = models.edited(
        real_model(), tmp_path / "bad.gguf", {weight: models.set_element((row, 9), np.nan)}
    )
    with hunt(tmp_path, "current-stripped", "generate", "-t4", "-p", PROMPT, path) as debugger:
        assert summary(debugger.json("ml why")) == (
            f"ffn_out-{layer}",
            [row, 0],
            "nonfinite-input",
            weight,
        )
