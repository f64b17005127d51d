"""Films a stored run's first evaluation episode."""

import importlib.util
import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rlx.agent import Agent
from rlx.errors import RlxError
from rlx.run import stored

log = logging.getLogger(__name__)

GIF_FPS = 25  # viewers slow down anything much faster
GIF_FRAMES = 1000  # a GIF is built in memory, so a longer episode is cut here


def film(folder: Path, target: Path, agent: Agent | None = None) -> None:
    writers = {".gif": _gif, ".mp4": _mp4}
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch, target.name)
        with ExitStack() as stack:
            add_frame: Any = None

            def watch(env: gym.Env) -> None:
                nonlocal add_frame
                if "rgb_array" not in env.metadata.get("render_modes", ()):
                    raise RlxError("This env cannot be filmed: it has no 'rgb_array' render mode.")
                if add_frame is None:
                    fps = env.metadata.get("render_fps") or 30
                    add_frame = stack.enter_context(writers[target.suffix.lower()](partial, fps))
                add_frame(env)

            stored.evaluate(folder, 1, watch, render=True, agent=agent)
        partial.replace(target)


@contextmanager
def _gif(path: Path, fps: float) -> Iterator[Any]:
    frames: list[Image.Image] = []
    stride, steps = math.ceil(fps / GIF_FPS), 0

    def add_frame(env: gym.Env) -> None:
        nonlocal steps
        if steps % stride == 0 and len(frames) < GIF_FRAMES:
            frame = Image.fromarray(np.asarray(env.render()))
            frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))
        steps += 1

    yield add_frame
    if (shown := GIF_FRAMES * stride) < steps:
        log.warning("The GIF shows the first %d of %d steps. An .mp4 shows all.", shown, steps)
    frames[0].save(
        path, save_all=True, append_images=frames[1:], duration=1000 * stride / fps, loop=0
    )


@contextmanager
def _mp4(path: Path, fps: float) -> Iterator[Any]:
    if not importlib.util.find_spec("imageio_ffmpeg"):
        raise RlxError(
            'An .mp4 needs the `video` extra: pip install "imageio[ffmpeg]". A .gif does not.'
        )
    import imageio.v2 as imageio

    with imageio.get_writer(path, fps=fps, macro_block_size=2) as writer:
        yield lambda env: writer.append_data(env.render())
