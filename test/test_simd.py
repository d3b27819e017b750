"""The SIMD helpers, against NumPy."""

import numba
import numpy as np

from bayes_color._native.simd import (
    add_product,
    load_quad,
    quick_exp,
    quick_log,
    store_quad,
)


def test_quick_log_is_numpy_s_over_the_whole_range():
    values = np.exp(np.random.default_rng(0).uniform(-80, 80, 2000)).astype(np.float32)
    values[:3] = 1, np.sqrt(0.5), np.sqrt(2)
    found = [quick_log(value) for value in values]
    np.testing.assert_allclose(found, np.log(values.astype(float)), rtol=3e-7, atol=1e-7)


def test_quick_exp_is_numpy_s_and_never_denormal():
    values = np.random.default_rng(0).uniform(-80, 80, 2000).astype(np.float32)
    found = [quick_exp(value) for value in values]
    np.testing.assert_allclose(found, np.exp(values.astype(float)), rtol=1e-5)
    assert np.finfo(np.float32).tiny < quick_exp(np.float32(-np.inf)) < 1e-34


def test_quads_add_and_multiply_at_any_offset():
    @numba.njit
    def work(values, result):
        total = load_quad(values, 1)
        store_quad(result, 1, add_product(total, load_quad(values, 3), load_quad(values, 5)))

    values, result = np.arange(9, dtype=np.float32) ** 2, np.zeros(6, np.float32)
    work(values, result)
    assert result.tolist() == [0, *(values[1:5] + values[3:7] * values[5:9]), 0]
