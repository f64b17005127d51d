"""The cache's key changes with what is computed, and with nothing else."""

import pytest
import torch

from rlx.compilation import cache
from rlx.compilation.tracing import NotCompilable, trace
from rlx.config import POEMConfig
from rlx.policy_gradient import ppo
from tests.probes import learner_for, small_run


def key(*arguments, **settings):
    learner = learner_for(small_run("CartPole-v1", *arguments, **settings), 1)
    return cache.entry_path(trace(learner.gradient_step))


def test_numbers_and_seeds_do_not_recompile():
    numbers = {"lr": 0.1, "clip": 0.3, "entropy_coef": 0.5, "gamma": 0.5, "max_grad_norm": 9}
    others = {"seed": 4, "rollout_steps": 300, "epochs": 3, "normalize_observations": True}
    assert key() == key(**numbers, **others)
    assert key(POEMConfig) == key(POEMConfig, delta=1, diversity_coef=0, candidates=4)


def test_shapes_and_losses_do():
    keys = [key(), key(batch_size=32), key(hidden=[64]), key(activation="relu"), key(POEMConfig)]
    assert len(set(keys)) == len(keys)


def test_an_edit_to_a_helper_of_the_loss_does(monkeypatch):
    keys, original = {key()}, ppo.clipped_loss
    for factor in (1.5, 1.5000001):
        monkeypatch.setattr(ppo, "clipped_loss", lambda *x, f=factor: f * original(*x))
        keys.add(key())
    assert len(keys) == 3


def test_another_torch_or_cpu_does(monkeypatch):
    keys, cpu = {key()}, dict(torch.cpu.get_capabilities())
    monkeypatch.setattr(torch, "__version__", "99.0")
    keys.add(key())
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: cpu | {"avx2": not cpu.get("avx2")})
    keys.add(key())
    assert len(keys) == 3


def test_views_of_one_tensor_are_one_input_and_a_constant_begins_anew():
    whole = torch.zeros(4)
    left, middle = whole[:2].detach(), whole[1:3].detach()

    def function():
        left.add_(torch.tensor(1.0).add_(1))
        middle.mul_(3)

    recorded = trace(function)
    for _ in range(2):
        torch.fx.GraphModule(torch.nn.Module(), recorded.graph)(*recorded.inputs)
    assert whole.tolist() == [4, 24, 0, 0]


def test_tracing_leaves_no_mark():
    total, generator_state = torch.ones(3), torch.get_rng_state()
    trace(lambda: total[1:].add_(torch.rand(2)))
    assert total.tolist() == [1, 1, 1]
    assert torch.equal(torch.get_rng_state(), generator_state)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum().item(),
        lambda x: 1 if x[0] > 0 else 2,
        lambda x: x[x > 0],
        torch.Tensor.tolist,
    ],
)
def test_code_that_depends_on_values_is_not_frozen_into_a_trace(function):
    x = torch.ones(3)
    with pytest.raises(NotCompilable):
        trace(lambda: function(x))
