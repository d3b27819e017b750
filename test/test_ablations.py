"""The ablations are edits of the source, so they must follow it."""

import pytest
from ablations_accuracy import ABLATIONS, switched_off
from real_figures import MEASURES


@pytest.mark.parametrize("name", ABLATIONS)
def test_each_ablation_still_applies(name):
    ablation = ABLATIONS[name]
    assert ablation["measure"] in MEASURES
    assert compile(switched_off(ablation), ablation["module"], "exec")
