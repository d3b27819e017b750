"""The SIMD helpers, against NumPy."""

import numba
import numpy as np

from bayes_color._native.simd import (
    add_product,
    load_quad,
    store_quad,
)


def test_quads_add_and_multiply_at_any_offset():
    @numba.njit
    def work(values, result):
        total = load_quad(values, 1)
        store_quad(result, 1, add_product(total, load_quad(values, 3), load_quad(values, 5)))

    values, result = np.arange(9, dtype=np.float32) ** 2, np.zeros(6, np.float32)
    work(values, result)
    assert result.tolist() == [0, *(values[1:5] + values[3:7] * values[5:9]), 0]
