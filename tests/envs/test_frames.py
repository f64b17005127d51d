import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from rlx.config import EnvConfig
from rlx.envs.frames import grey_square
from rlx.envs.make import make_env


@pytest.mark.parametrize("shape", [(210, 160), (250, 160), (160, 210), (96, 96, 3), (40, 400)])
def test_frames_are_pillows_at_every_size(shape):
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    frame[:20] = 255  # the largest sums
    grey = Image.fromarray(frame).convert("L")
    for size in range(1, 170):
        expected = np.asarray(grey.resize((size, size), Image.Resampling.BOX))
        np.testing.assert_array_equal(grey_square(frame, size), expected, strict=True)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1"])
@pytest.mark.parametrize("padding", ["reset", "zero"])
def test_stacked_frames_are_gymnasiums(env_id, padding):
    def shown(env):
        observations = [env.reset(seed=0)[0]]
        for _ in range(30):
            observation, _, terminated, _, _ = env.step(1)
            observations += [observation, env.reset()[0]] if terminated else [observation]
        return np.array(observations)

    settings = {"stack_size": 3, "padding_type": padding}
    wrapper = {"_target_": "gymnasium.wrappers.FrameStackObservation", **settings}
    ours = make_env(EnvConfig(id=env_id, wrappers=[wrapper]))
    theirs = gym.wrappers.FrameStackObservation(gym.make(env_id), **settings)
    np.testing.assert_array_equal(shown(ours), shown(theirs), strict=True)
