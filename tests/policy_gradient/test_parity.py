"""From the same weights and rollout, rlx and Stable-Baselines3 compute the same update."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from stable_baselines3 import PPO as PeerPPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import NatureCNN

from rlx.config import EnvConfig
from tests.probes import learner_for, probe, small_run

TOLERANCE = {"rtol": 1e-4, "atol": 2e-6}
ROWS = 64
SETTINGS = {"epochs": 1, "entropy_coef": 0.01, "lr": 1e-3}


def peer_tensors(peer):
    """The peer's parameters in the order of rlx's flat vector."""
    policy, towers = peer.policy, peer.policy.mlp_extractor
    modules = [towers.policy_net, policy.action_net, towers.value_net, policy.value_net]
    tensors = [tensor for module in modules for tensor in module.parameters()]
    return [*tensors, policy.log_std] if hasattr(policy, "log_std") else tensors


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def peer_buffer(peer, rollout, num_envs):
    """The rollout as the peer would have stored it, with its own values and log-probabilities."""
    steps = len(rollout.rewards)
    observations, following = rollout.inputs.vectors, rollout.next_inputs.vectors
    actions, ended = rollout.actions, rollout.ended.numpy()
    buffer = RolloutBuffer(
        steps, peer.observation_space, peer.action_space, "cpu", 0.95, 0.99, num_envs
    )
    with torch.no_grad():
        rewards = rollout.rewards.numpy().copy()
        final_values = peer.policy.predict_values(following[rollout.truncated])
        rewards[rollout.truncated] += 0.99 * final_values.numpy().ravel()
        for t in range(steps):
            chosen = actions[t, :, 0] if isinstance(peer.action_space, Discrete) else actions[t]
            values, log_probs, _ = peer.policy.evaluate_actions(observations[t], chosen)
            starts = ended[t - 1] if t else np.ones(num_envs)
            buffer.add(
                observations[t].numpy(), chosen.numpy(), rewards[t], starts, values, log_probs
            )
        last_values = peer.policy.predict_values(following[-1])
    buffer.compute_returns_and_advantage(last_values, ended[-1])
    return buffer


@pytest.fixture(params=["CartPole-v1", "LunarLanderContinuous-v3"])
def pair(request):
    env = EnvConfig(id=request.param, num_envs=2, max_episode_steps=14)
    learner = learner_for(small_run(env, rollout_steps=ROWS // 2, **SETTINGS))
    peer = PeerPPO(
        "MlpPolicy", gym.make(env.id), 1e-3, n_steps=ROWS, n_epochs=1, ent_coef=0.01, device="cpu"
    )
    peer.set_logger(Logger(None, []))
    generator = torch.Generator().manual_seed(0)

    def nudge(scale):
        learner.weights += scale * torch.randn(learner.network.size, generator=generator)
        torch.nn.utils.vector_to_parameters(learner.weights.clone(), peer_tensors(peer))

    nudge(0.05)
    rollout, _ = learner.collect()
    assert rollout.truncated.any()
    batch = learner.targets(rollout)
    learner.main_step.minibatches.store(batch)
    learner.main_step.generator = np.random.default_rng(0)
    peer.rollout_buffer = peer_buffer(peer, rollout, 2)
    nudge(0.08)  # away from the old policy, so that some ratios are clipped
    return learner, peer, batch


def test_advantages_and_returns(pair):
    _, peer, batch = pair
    buffer = peer.rollout_buffer
    loose = {"rtol": 1e-4, "atol": 2e-5}  # the peer sums in float32
    np.testing.assert_allclose(batch.advantages, buffer.advantages, **loose)
    np.testing.assert_allclose(batch.returns, buffer.returns, **loose)
    np.testing.assert_allclose(batch.old_log_probs, buffer.log_probs, **TOLERANCE)


def test_loss_and_gradient(pair):
    learner, peer, _ = pair
    next(learner.main_step.minibatches.epoch(np.random.default_rng(0)))
    weights = learner.weights.clone().requires_grad_()
    terms = learner.loss_terms(weights, learner.minibatch())
    terms["loss"].backward()

    peer.max_grad_norm = np.inf
    peer.train()
    logged = peer.logger.name_to_value
    assert 0 < logged["train/clip_fraction"] < 1
    for ours, theirs in [("loss", "loss"), ("policy_loss", "policy_gradient_loss")]:
        np.testing.assert_allclose(terms[ours].item(), logged[f"train/{theirs}"], **TOLERANCE)
    assert terms["clip_fraction"].float().mean() == logged["train/clip_fraction"]
    theirs = flat(tensor.grad for tensor in peer_tensors(peer))
    torch.testing.assert_close(weights.grad, theirs, rtol=1e-4, atol=1e-5 * theirs.abs().max())


def test_optimiser_steps(pair):
    learner, peer, batch = pair
    for _ in range(3):
        before = learner.weights.clone()
        learner.main_step.run(batch)
        peer.train()
        assert (learner.weights - before).abs().max() > 5e-4
        torch.testing.assert_close(learner.weights, flat(peer_tensors(peer)), **TOLERANCE)


def test_image_features():
    learner = learner_for(small_run(probe("Cue", observation="channels_first"), hidden=[]))
    space = gym.spaces.Box(0, 255, (3, 36, 38), np.uint8, seed=0)
    peer = NatureCNN(space)
    ours = learner.network.model.encoder.images[0]
    with torch.no_grad():
        for layer, own in zip(peer.cnn[:6:2], ours.convolutions, strict=True):
            own.load_state_dict({"weight": layer.weight.movedim(1, 3), "bias": layer.bias})
        ours.dense.load_state_dict(peer.linear[0].state_dict())
        images = [space.sample() for _ in range(3)]
        _, pixels = learner.network.observations.encode(images)
        expected = peer(torch.tensor(np.array(images)) / 255)
        torch.testing.assert_close(ours(torch.from_numpy(pixels)), expected, **TOLERANCE)
