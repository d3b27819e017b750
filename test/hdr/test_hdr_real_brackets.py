import functools

import numpy as np
import pytest
from hdr_measures import (
    doubled_edges,
    left_out_errors,
    left_out_repeat_spreads,
    odd_even_spreads,
    predicted_codes,
    true_response,
)

from bayes_color.hdr import Bracket, calibrate, fuse_with_report
from bayes_color.io.brackets import read_bracket

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def real(real_data):
    @functools.cache
    def real(name):
        bracket = read_bracket(real_data / "brackets" / name)
        bracket, step = bracket.select(bracket.order), 2 if name == "window" else 1
        return Bracket(bracket.stack[:, ::step, ::step], bracket.exposures, names=bracket.names)

    return real


@pytest.mark.parametrize("name", ["skyline", "window", "wrong_times"])
def test_odd_and_even_exposures_differ_as_their_variance_says(real, name):
    spreads = odd_even_spreads(real(name))
    assert min(spreads) > 0.78 and max(spreads) < 1.38


def test_left_out_repeats_differ_as_their_variance_says(real_data):
    spreads = left_out_repeat_spreads(read_bracket(real_data / "repeats"))
    assert min(spreads) > 0.93 and max(spreads) < 1.08


@pytest.mark.parametrize("name", ["skyline", "window"])
def test_a_left_out_exposure_is_predicted_better_than_by_opencv(real, name):
    ours, *peers = np.mean([left_out_errors(real(name), k) for k in (2, 5, 8)], axis=0)
    assert (ours <= np.min(peers, axis=0)).all()


@pytest.mark.parametrize(("name", "is_shaken"), [("handheld", True), ("people", False)])
def test_there_are_no_double_edges(real, name, is_shaken):
    bracket = real(name)
    camera = calibrate(bracket)
    fusion = fuse_with_report(bracket, camera)
    codes = predicted_codes(fusion.radiance.mean, bracket.exposures[1], true_response(camera))
    assert doubled_edges(codes, bracket.frames[1]) < 0.6
    assert (fusion.shake > 10) == is_shaken and not fusion.warnings


def test_wrong_times_are_caught(real):
    bracket = real("wrong_times")
    fusion = fuse_with_report(bracket)
    alike = [fusion.exposures[bracket.names.index(f"DSC_{n:04}.png")] for n in range(97, 101)]
    assert max(alike) / min(alike) < 1.1
    assert "DSC_0100.png (-3.0 stops)" in fusion.warnings[0]
    assert "DSC_0094" not in fusion.warnings[0]
