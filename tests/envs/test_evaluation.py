"""Evaluation gives the score that the policy earns, whatever the env keeps outside its episode."""

import numpy as np
import pytest

from rlx.config import EnvConfig
from rlx.envs import global_generators
from rlx.envs.make import check_env
from rlx.errors import TrainingError
from rlx.evaluation import evaluate
from tests.envs.envs import own


class Scripted:
    """An agent that takes the first allowed action, or with memory, counts its steps."""

    def __init__(self, config, memory=0):
        self.observations, self.actions = check_env(config)
        self.memory = memory

    def initial_state(self, count):
        return np.zeros((count, self.memory), np.float32)

    def act_batch(self, inputs, masks, state):
        if self.memory:
            return (state[:, 0] == 0).astype(int).tolist(), state + 1
        outputs = np.zeros((len(state), self.actions.outputs), np.float32)
        return self.actions.for_envs(outputs, masks), state


def totals(config, episodes, **agent):
    return [x.total for x in evaluate(Scripted(config, **agent), config, range(episodes), 99)]


def test_an_env_with_one_simulator_a_process_gets_its_true_score():
    assert totals(own("Singleton"), 15) == [20] * 15


@pytest.mark.parametrize(("num_envs", "workers", "most"), [(1, 1, 1), (3, 1, 3), (4, 4, 1)])
def test_no_more_instances_are_open_than_a_process_had_in_training(num_envs, workers, most):
    assert max(totals(own("Counted", num_envs=num_envs, workers=workers), 20)) == most


@pytest.mark.parametrize("num_envs", [1, 8])
def test_more_episodes_of_an_env_that_draws_globally_begin_with_the_same(num_envs):
    config, before = own("DrawsGlobally", num_envs=num_envs), global_generators.digest()
    few, many = totals(config, 3), totals(config, 20)
    assert few == many[:3] and len(set(many)) == 20
    assert many == totals(own("DrawsGlobally"), 20)
    assert global_generators.digest() == before


@pytest.mark.parametrize("source", ["info", "method", "observation"])
def test_masks_are_obeyed_and_a_dead_end_is_named(source):
    assert totals(own("Masked", source=source, num_envs=2), 3) == [4] * 3
    with pytest.raises(TrainingError, match="no action at step 3 of the episode with seed 0"):
        totals(own("Masked", source=source, dead_at=3), 1)


@pytest.mark.parametrize("num_envs", [1, 16])
def test_memory_is_carried_through_an_episode_and_no_further(num_envs):
    assert totals(own("Plain", num_envs=num_envs), 20, memory=1) == [1] * 20


def test_an_atari_game_with_its_own_limit_is_played_whole():
    kwargs = {"obs_type": "ram", "max_num_frames_per_episode": 300}
    config = EnvConfig(id="ale_py:AsterixNoFrameskip-v4", kwargs=kwargs)
    (outcome,) = evaluate(Scripted(config), config, [0], max_steps=100)
    assert (outcome.length, outcome.capped) == (300, False)
