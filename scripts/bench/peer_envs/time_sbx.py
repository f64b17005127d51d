"""Runs in SBX's own environment. For each line `env_id envs steps`, prints steps a second."""

import functools
import sys
import time

from flax.linen import tanh
from sbx import PPO


@functools.cache
def compiled(env_id: str) -> PPO:
    # Its other defaults are the textbook's, but its network is not.
    network = {"net_arch": [64, 64], "activation_fn": tanh}
    return PPO("MlpPolicy", env_id, policy_kwargs=network, seed=0, device="cpu").learn(1)


for line in sys.stdin:
    env_id, envs, steps = line.split()
    assert envs == "1"
    model = compiled(env_id)
    start = time.perf_counter()
    model.learn(int(steps))
    print(model.num_timesteps / (time.perf_counter() - start), flush=True)
