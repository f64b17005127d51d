"""Exactly what Pillow's box filter gives, in half its time for a frame that is grey already."""

import math
from functools import cache

import numpy as np
from PIL import Image

MOST_PIXELS = 9  # in a box. Over more, Pillow's fixed-point mean can round a half downwards.


def grey_square(frame: np.ndarray, size: int) -> np.ndarray:
    height, width = frame.shape[:2]
    is_grey = frame.ndim == 2 and frame.dtype == np.uint8
    if not (is_grey and size < min(height, width) and max(height, width) < size * MOST_PIXELS):
        return _resized(Image.fromarray(frame).convert("L"), size, size)
    # Pillow rounds after each pass, so the order must be its own.
    if height - size > 2 * (width - size):
        return _shrink_rows(_shrink_rows(frame, size).T, size).T.astype(np.uint8, "C")
    return _shrink_rows(_shrink_rows(frame.T, size).T, size).astype(np.uint8)


def _resized(image: Image.Image, height: int, width: int) -> np.ndarray:
    return np.asarray(image.resize((width, height), Image.Resampling.BOX))


def _shrink_rows(frame: np.ndarray, size: int) -> np.ndarray:
    sources = _sources(len(frame), size)
    total = frame.take(sources, 0).sum(0, np.uint16, initial=len(sources) // 2)
    total //= len(sources)
    return total


@cache
def _sources(rows: int, size: int) -> np.ndarray:
    """In each column, the old rows of one new row, repeated so that all have one divisor."""
    weights = _resized(Image.fromarray(np.eye(rows, dtype=np.float32)), size, rows)
    boxes = list(map(np.flatnonzero, weights))
    count = math.lcm(*map(len, boxes))
    return np.stack([box.repeat(count // len(box)) for box in boxes], 1)
