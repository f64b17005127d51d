"""Recurrent policies and action masks."""

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_map

import rlx
from rlx.config import CPPOConfig, EnvConfig, KLPPOConfig, POEMConfig, PPOConfig
from rlx.envs.make import make_env
from rlx.errors import RlxError
from rlx.networks.inputs import Inputs
from rlx.networks.memory import GRU, LSTM
from rlx.policy_gradient.minibatches import sequences
from tests.probes import learner_for, probe, resumed_after, small_run

SMALL = {"memory_size": 16, "hidden": [16], "sequence_length": 4}
# At a constant rate this high, noise can undo a solved task in the last updates.
LEARNS = {
    **SMALL,
    "rollout_steps": 16,
    "epochs": 4,
    "lr": 0.01,
    "lr_schedule": "linear",
    "steps": 4096,
}


@pytest.mark.parametrize(("kind", "peer"), [(GRU, torch.nn.GRU), (LSTM, torch.nn.LSTM)])
def test_it_is_torchs_layer_and_begins_again_at_a_start(kind, peer):
    ours, theirs = kind(3, 5), peer(3, 5)
    for layer, name in [(ours.from_input, "ih"), (ours.from_state, "hh")]:
        layer.load_state_dict({k: getattr(theirs, f"{k}_{name}_l0") for k in ("weight", "bias")})
    x, starts = torch.randn(6, 2, 3), torch.zeros(6, 2)
    starts[0] = starts[4, 1] = 1
    outputs, _ = ours(x.flatten(0, 1), torch.randn(2, ours.state_size), starts.ravel())
    expected = theirs(x)[0].clone()
    expected[4:, 1] = theirs(x[4:, 1])[0]
    torch.testing.assert_close(outputs.view(6, 2, 5), expected)


def test_sequences_stay_within_an_env_and_cover_the_rollout():
    assert sequences((5, 2), 3).T.tolist() == [[0, 2, 4], [1, 3, 5], [4, 6, 8], [5, 7, 9]]
    assert sequences((2, 1), 16).T.tolist() == [[0, 1]]


@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_a_time_limit_is_valued_with_the_memory_of_its_own_episode(memory):
    env = probe("Counting", length=0, max_episode_steps=3)
    learner = learner_for(small_run(env, memory=memory, rollout_steps=7, **SMALL))
    rollout, _ = learner.collect()
    state = torch.zeros(1, learner.network.state_size)
    episode = Inputs(torch.arange(4.0).view(4, 1), state=state, starts=torch.zeros(4))
    values = learner.network.policy_and_value(learner.weights, episode)[1].tolist()
    assert rollout.values.ravel().tolist() == pytest.approx((values[:3] * 3)[:7], abs=1e-6)
    assert rollout.next_values.ravel().tolist() == pytest.approx((values[1:] * 3)[:7], abs=1e-6)
    torch.testing.assert_close(learner.revalued(rollout).log_probs, rollout.old_log_probs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "memory", "masks", "backend"),
    [
        (PPOConfig, "lstm", "info", "compiled"),
        (KLPPOConfig, "lstm", "method", "eager"),
        (POEMConfig, "gru", "observation", "eager"),
        (CPPOConfig, "gru", None, "eager"),
    ],
)
def test_memory_and_masks_together_learn_act_and_export(config, memory, masks, backend, tmp_path):
    run = small_run(
        probe("Recall", masks=masks, num_envs=8), config, memory=memory, backend=backend, **LEARNS
    )
    rlx.train(run, tmp_path, quiet=True)
    assert rlx.evaluate(tmp_path, episodes=20).mean == 1

    agent, env = rlx.load(tmp_path), make_env(run.env)
    agent.export(tmp_path / "policy.pt2")
    exported = torch.export.load(tmp_path / "policy.pt2").module()
    for seed in range(4):
        (observation, _), state = env.reset(seed=seed), torch.zeros(agent.network.state_size)
        agent.reset()
        for _ in range(4):
            mask = [env.unwrapped.allowed == 1] * (masks in ("info", "method"))
            action, state = exported(*tree_map(torch.as_tensor, (observation, *mask)), state)
            assert action == agent.act(observation, *mask)
            observation, reward, *_ = env.step(int(action))
        assert reward == 1


@pytest.mark.slow
def test_without_memory_that_env_is_guesswork(tmp_path):
    rlx.train(small_run(probe("Recall", masks="info", num_envs=8), **LEARNS), tmp_path, quiet=True)
    assert rlx.evaluate(tmp_path, episodes=100).mean < 0.7


def test_memory_resumes_in_the_middle_of_an_episode():
    run = small_run(
        probe("Recall", length=7, masks="info"), memory="lstm", rollout_steps=10, **SMALL
    )
    assert torch.equal(resumed_after(run, 1, 2).weights, learner_for(run, 3).weights)


def test_on_taxi_no_masked_action_is_taken():
    learner = learner_for(small_run(EnvConfig(id="Taxi-v4", num_envs=4)), 1)
    rollout, _ = learner.collect()
    taxi = make_env(learner.run.env).unwrapped
    states, actions = rollout.inputs.vectors.argmax(2).ravel(), rollout.actions.long().ravel()
    allowed = np.array([taxi.action_mask(int(state)) for state in states])
    assert not allowed.all(1).any()
    assert allowed[np.arange(len(actions)), actions].all()


def test_an_agent_trained_with_masks_does_not_act_without_one():
    agent = learner_for(small_run(probe("Recall", masks="info"))).agent()
    with pytest.raises(RlxError, match=r"info\['action_mask'\]"):
        agent.act(np.float32([0]))
    with pytest.raises(RlxError, match="allows no action"):
        agent.act(np.float32([0]), [0, 0, 0, 0])
