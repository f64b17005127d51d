"""Memory and masks beside sb3-contrib, and other models and inputs beside rlx's plain PPO."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from sb3_contrib import MaskablePPO, RecurrentPPO
from torch import Tensor, nn

from rlx.config import EnvConfig, PPOConfig
from scripts.bench.timing import Row, in_turns, rlx_rate, seconds

ROUNDS = 3
STEPS = 65_536


class Towers(nn.Module):
    """The default's shape, as a user would write it."""

    def __init__(self, space: gym.Space, outputs: int) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(
                nn.Linear(space.shape[0], 64),
                nn.Tanh(),
                nn.Linear(64, 64),
                nn.Tanh(),
                nn.Linear(64, size),
            )
            for size in (outputs, 1)
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(observations), self.critic(observations)


class AsDict(gym.ObservationWrapper):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        half = gym.spaces.Box(-9, 9, (2,))
        self.observation_space = gym.spaces.Dict(cart=half, pole=half)

    def observation(self, observation: Any) -> Any:
        return {"cart": observation[:2], "pole": observation[2:]}


class TaxiMasks(gym.Wrapper):
    """sb3-contrib reads masks from this method only."""

    def action_masks(self) -> Any:
        return self.unwrapped.action_mask(self.unwrapped.s)


def against(what: str, env: EnvConfig, algorithm: PPOConfig, model: Any) -> Row:
    ours, theirs = in_turns(
        ROUNDS,
        lambda: rlx_rate(env, algorithm, STEPS // 4),
        lambda: 2048 / seconds(lambda: model.learn(2048)),
    )
    return f"{what} ({ours:,.0f} steps/s against {theirs:,.0f})", ours / theirs, "at least 8×"


def measure() -> Iterator[Row]:
    cartpole, shared = EnvConfig(id="CartPole-v1"), {"batch_size": 64, "seed": 0, "device": "cpu"}
    one_lstm = {"lstm_hidden_size": 64, "shared_lstm": True, "enable_critic_lstm": False}
    recurrent = RecurrentPPO(
        "MlpLstmPolicy", cartpole.id, n_steps=2048, policy_kwargs=one_lstm, **shared
    )
    yield against("LSTM against RecurrentPPO", cartpole, PPOConfig(memory="lstm"), recurrent)
    maskable = MaskablePPO("MlpPolicy", TaxiMasks(gym.make("Taxi-v4")), **shared)
    yield against("Taxi against MaskablePPO", EnvConfig(id="Taxi-v4"), PPOConfig(), maskable)

    as_dict = EnvConfig(id=cartpole.id, wrappers=[{"_target_": f"{__name__}.AsDict"}])
    many = {"id": cartpole.id, "num_envs": 1024}
    cases = {
        "a user's model": (cartpole, PPOConfig(model=f"{__name__}.Towers"), "at most 1.3"),
        "GRU": (cartpole, PPOConfig(memory="gru"), ""),
        "LSTM": (cartpole, PPOConfig(memory="lstm"), ""),
        "a Dict observation": (as_dict, PPOConfig(), ""),
        "1,024 envs": (EnvConfig(**many), PPOConfig(rollout_steps=16), ""),
        "1,024 tensor envs": (
            EnvConfig(**many, simulator="tensor"),
            PPOConfig(rollout_steps=16),
            "",
        ),
    }
    for what, (env, algorithm, target) in cases.items():
        plain, ours = in_turns(
            ROUNDS,
            lambda: rlx_rate(cartpole, PPOConfig(), STEPS),
            lambda env=env, algorithm=algorithm: rlx_rate(env, algorithm, STEPS),
        )
        yield (
            f"CartPole with {what}: time against plain PPO's ({ours:,.0f} steps/s)",
            plain / ours,
            target,
        )
