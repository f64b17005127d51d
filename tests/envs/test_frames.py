import numpy as np
import pytest
from PIL import Image

from rlx.envs.frames import grey_square


@pytest.mark.parametrize("shape", [(210, 160), (250, 160), (160, 210), (96, 96, 3), (40, 400)])
def test_frames_are_pillows_at_every_size(shape):
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    frame[:20] = 255  # the largest sums
    grey = Image.fromarray(frame).convert("L")
    for size in range(1, 170):
        expected = np.asarray(grey.resize((size, size), Image.Resampling.BOX))
        np.testing.assert_array_equal(grey_square(frame, size), expected, strict=True)
