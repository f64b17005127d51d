"""Reads an env's transition table, where it is known to be true, and solves it exactly."""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from rlx.config import EnvConfig
from rlx.envs.make import make_env
from rlx.envs.wrappers import Score, wrappers_of

# Their `step` and `reset` do what `P` and `initial_state_distrib` say, and nothing else.
FAITHFUL_ENVS = (FrozenLakeEnv, TaxiEnv, CliffWalkingEnv)
FAITHFUL_WRAPPERS = (
    Score,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.TimeLimit,
)
MOST_FACES = 64


class UntrueTable(Exception):
    """The env has a `P` that cannot stand in for it. The message says why."""


@dataclass(frozen=True)
class Table:
    """Every step rolls the same die, whose face fixes the outcome in any state, for any action.

    The roll therefore does not depend on the state, and can be drawn ahead for many steps.
    """

    start: np.ndarray  # (states,) probabilities
    faces: np.ndarray  # (faces,) probabilities
    successors: np.ndarray  # (states, actions, faces); the number of states where the episode ends
    rewards: np.ndarray  # (states, actions, faces)
    masks: np.ndarray | None = None  # (states, actions): Taxi's

    def exact_return(self, policy: np.ndarray, steps: int) -> float:
        """The expected return within `steps` of the policy that takes action `policy[state]`."""
        taken = np.arange(len(policy))[:, None], policy[:, None]
        return self._best_return(self.successors[taken], self.rewards[taken], steps)

    def optimal_return(self, steps: int) -> float:
        """The most that any policy can expect, even one that counts the steps it has left."""
        return self._best_return(self.successors, self.rewards, steps)

    def _best_return(self, successors: np.ndarray, rewards: np.ndarray, steps: int) -> float:
        """Backward induction."""
        states, actions, faces = successors.shape
        successors, mean_rewards = successors.reshape(-1, faces), (rewards @ self.faces).ravel()
        values = np.zeros(states + 1)
        for _ in range(steps):
            gains = mean_rewards + values.take(successors).dot(self.faces)
            values[:-1] = gains if actions == 1 else gains.reshape(states, actions).max(axis=1)
        return float(self.start @ values[:-1])


def read_table(config: EnvConfig, masked: bool = False) -> Table | None:
    """None for an env without a table. Raises `UntrueTable` for one that must be stepped."""
    with make_env(config) as env:
        simulator: Any = env.unwrapped
        if not hasattr(simulator, "P"):
            return None
        _check_faithful(env)
        table = _tabulate(simulator)
        if masked:
            if type(simulator) is not TaxiEnv:
                raise UntrueTable("it leaves out the action masks")
            masks = np.array([simulator.action_mask(state) for state in simulator.P], bool)
            table = replace(table, masks=masks)
    with make_env(config) as twin:
        other: Any = twin.unwrapped
        if other.P != simulator.P or not np.array_equal(
            other.initial_state_distrib, simulator.initial_state_distrib
        ):
            raise UntrueTable("each copy of the env has a different table")
    return table


def _check_faithful(env: gym.Env) -> None:
    for wrapper in wrappers_of(env):
        if type(wrapper) not in FAITHFUL_WRAPPERS:
            raise UntrueTable(f"the wrapper {type(wrapper).__name__} may change what it says")
    simulator = env.unwrapped
    methods = [getattr(method, "__func__", None) for method in (simulator.step, simulator.reset)]
    if not any(methods == [known.step, known.reset] for known in FAITHFUL_ENVS):
        raise UntrueTable(f"{type(simulator).__name__} has a `step` or `reset` of its own")
    if getattr(simulator, "fickle_passenger", False):
        raise UntrueTable("it leaves out the fickle passenger")


def _tabulate(simulator: Any) -> Table:
    states, actions = int(simulator.observation_space.n), int(simulator.action_space.n)
    rows = [simulator.P[state][action] for state in range(states) for action in range(actions)]
    outcomes = np.zeros((len(rows), max(map(len, rows)), 4))
    for padded, row in zip(outcomes, rows, strict=True):
        padded[: len(row)] = row
    if not np.isfinite(outcomes).all():
        raise UntrueTable("it holds a NaN or infinite number")
    cumulative = outcomes[..., 0].cumsum(axis=1)
    edges = np.unique(np.append(cumulative.clip(0, 1).round(12), [0, 1]))
    if len(edges) - 1 > MOST_FACES:
        raise UntrueTable(f"it holds more than {MOST_FACES} different probabilities")
    # Gymnasium takes the first outcome whose cumulative probability is above a uniform draw.
    rolls = (edges[:-1] + edges[1:]) / 2
    picked = (cumulative[:, None] > rolls[:, None]).argmax(axis=2)
    by_face = outcomes[np.arange(len(rows))[:, None], picked].reshape(states, actions, -1, 4)
    _, successors, rewards, ends = np.moveaxis(by_face, -1, 0)
    return Table(
        start=np.asarray(simulator.initial_state_distrib, float),
        faces=np.diff(edges),
        successors=np.where(ends, states, successors).astype(np.intp),
        rewards=rewards.copy(),
    )
