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
        is_training = self.steps > 3  # the check before a sweep plays three episodes
        if self.trouble == "raise" and is_training:
            raise ZeroDivisionError("scripted")
        if self.trouble == "die" and is_training:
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


class Dial(gym.Env):
    """Each episode is one step that pays for being near `target`, with some noise."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, target=1.0, scale=1.0, noise=0.0, **secrets):
        if not all("hunter2" in secret for secret in secrets.values()):
            raise ValueError("wrong password")
        self.target, self.scale, self.noise = target, scale, noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        miss = abs(action[0] - self.target) + self.noise * self.np_random.normal()
        return np.zeros(1, np.float32), -self.scale * float(miss), True, False, {}


gym.register("Dial-v0", entry_point=Dial)
gym.register("LowDial-v0", entry_point=Dial, kwargs={"target": -1.0})
gym.register("LowerDial-v0", entry_point=Dial, kwargs={"target": -2.0})
gym.register("LoudDial-v0", entry_point=Dial, kwargs={"scale": 1000.0})
