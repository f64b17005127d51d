import pytest
import torch
from gymnasium import spaces
from torch import distributions

from rlx.envs.actions import Actions
from rlx.envs.observations import Observations
from rlx.networks.distributions import Categorical, Gaussian
from rlx.networks.network import Architecture, Network


def noise(*shape, seed):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def test_gaussian_agrees_with_torch():
    ours = [Gaussian(noise(5, 3, seed=s), noise(3, seed=s + 2)) for s in (0, 1)]
    theirs = [distributions.Normal(g.mean, g.log_std.exp()) for g in ours]
    actions = noise(5, 3, seed=9)
    torch.testing.assert_close(ours[0].log_prob(actions), theirs[0].log_prob(actions).sum(1))
    torch.testing.assert_close(ours[0].entropy(), theirs[0].entropy().sum(1))
    torch.testing.assert_close(ours[0].kl(ours[1]), distributions.kl_divergence(*theirs).sum(1))


def test_components_of_unequal_size_agree_with_torch():
    actions = Actions.of(spaces.MultiDiscrete([2, 4]))
    network = Network(Observations.of(spaces.Discrete(2)), actions, Architecture())
    outputs = [noise(5, 8, seed=s) for s in (0, 1)]
    p, q = (network.distribution(x, None) for x in outputs)
    parts = [
        [distributions.Categorical(logits=x[:, columns]) for x in outputs]
        for columns in (slice(0, 2), slice(4, 8))
    ]
    taken = torch.tensor([[1, 3]] * 5)
    log_prob = sum(part[0].log_prob(column) for part, column in zip(parts, taken.T, strict=True))
    torch.testing.assert_close(p.log_prob(taken.float()), log_prob)
    torch.testing.assert_close(p.entropy(), sum(part[0].entropy() for part in parts))
    torch.testing.assert_close(p.kl(q), sum(distributions.kl_divergence(*part) for part in parts))


def test_the_categorical_kl_survives_a_logit_near_minus_105():
    logits = torch.tensor([[[0.0, -105.0]]], requires_grad=True)
    certain, even = Categorical(logits), Categorical(torch.zeros(1, 1, 2))
    forward, backward = even.kl(certain), certain.kl(even)
    assert [forward.item(), backward.item()] == pytest.approx([51.80685, 0.693147])
    assert torch.autograd.grad(forward + backward, logits)[0].isfinite().all()
