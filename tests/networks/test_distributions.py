import pytest
import torch
from gymnasium import spaces
from torch import distributions

from rlx.envs.actions import Actions
from rlx.networks.distributions import Beta, Categorical, Gaussian
from rlx.networks.heads import Head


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
    outputs = [noise(5, 8, seed=s) for s in (0, 1)]
    p, q = (Head(actions, "gaussian")(x, None, None) for x in outputs)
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


def test_beta_agrees_with_torch_stretched_over_the_bounds():
    ours = [Beta(3 * noise(5, 4, seed=s), None) for s in (0, 1)]
    units = [distributions.Beta(b.alpha, b.beta) for b in ours]
    stretched = distributions.TransformedDistribution(
        units[0], distributions.AffineTransform(-1, 2)
    )
    actions = noise(5, 2, seed=9).tanh()
    torch.testing.assert_close(ours[0].log_prob(actions), stretched.log_prob(actions).sum(1))
    torch.testing.assert_close(ours[0].kl(ours[1]), distributions.kl_divergence(*units).sum(1))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        many = Beta(3 * noise(1, 4, seed=0).expand(50_000, 4), None)
        samples = many.sample(None)
    assert -many.log_prob(samples).mean() == pytest.approx(many.entropy()[0].item(), abs=0.02)
    assert samples.mean(0).tolist() == pytest.approx(many.mode()[0].tolist(), abs=0.01)


def test_masked_choices_drop_out_of_every_quantity_of_a_mixed_policy():
    space = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1), spaces.MultiDiscrete([2, 3])])
    head, log_std = Head(Actions.of(space), "gaussian"), torch.zeros(1)
    masks = torch.tensor([[1, 0, 1, 0, 1, 1, 1, 0]] * 5).bool()
    outputs = [noise(5, 10, seed=s).requires_grad_() for s in (0, 1)]
    p, q = (head(x, log_std, masks) for x in outputs)
    parts = [
        [distributions.Categorical(logits=x[:, columns]) for x in outputs]
        for columns in ([0, 2], [5], [7, 8])
    ] + [[distributions.Normal(x[:, 3], 1) for x in outputs]]
    taken = torch.tensor([[2, 0.5, 1, 0]] * 5)
    among_allowed = torch.tensor([1, 0, 0, 0.5])
    log_prob = sum(part[0].log_prob(x) for part, x in zip(parts, among_allowed, strict=True))
    torch.testing.assert_close(p.log_prob(taken), log_prob)
    torch.testing.assert_close(p.entropy(), sum(part[0].entropy() for part in parts))
    torch.testing.assert_close(p.kl(q), sum(distributions.kl_divergence(*part) for part in parts))
    (gradient,) = torch.autograd.grad((p.entropy() + p.kl(q)).sum(), outputs[0])
    assert gradient.isfinite().all()
    assert not gradient[:, [1, 4, 9]].any()
