import numpy as np
import pytest
from PIL import Image

from bayes_color.io.formats.quick_png import write_quick_png


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (37, 53), (37, 53, 3)])
def test_pillow_reads_our_quick_png(tmp_path, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    write_quick_png(tmp_path / "a.png", image)
    assert np.array_equal(Image.open(tmp_path / "a.png"), image)
