"""An env whose score and mishaps a test decides."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np


class Scripted(gym.Env):
    """Each episode is one step that pays `reward`."""

    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, reward=1.0, trouble="none"):
        self.reward, self.trouble, self.steps = reward, trouble, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.uniform(-1, 1, 2).astype(np.float32), {}

    def step(self, action):
        self.steps += 1
        if self.steps == 10:
            hold_if_asked()
        if self.trouble == "raise":
            raise ZeroDivisionError("scripted")
        if self.trouble == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        reward = {"not_a_number": np.nan, "threads": most_threads()}.get(self.trouble, self.reward)
        return np.zeros(2, np.float32), reward, True, False, {}


def most_threads():
    import torch

    return max(torch.get_num_threads(), int(os.environ["OMP_NUM_THREADS"]))


def hold_if_asked():
    """Once `HOLD_AFTER` runs have begun, wait in the middle of training for the test to act."""
    if "HOLD_IN" not in os.environ:
        return
    folder = Path(os.environ["HOLD_IN"])
    if len(list(folder.glob("**/config.yaml"))) > int(os.environ["HOLD_AFTER"]):
        (folder / "held").touch()
        while not (folder / "released").exists():
            time.sleep(0.05)
        time.sleep(0.6)  # longer than a worker goes without listening to its sweep


gym.register("Scripted-v0", entry_point=Scripted)
