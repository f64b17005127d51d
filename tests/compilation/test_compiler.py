import itertools
import os
import subprocess
import sys

import pytest
import torch

from rlx.compilation import compiler
from rlx.compilation.kernels import product, rational_tanh
from rlx.config import CPPOConfig, POEMConfig, PPOConfig
from rlx.errors import RlxError, TrainingError
from rlx.policy_gradient.ppo import PPO
from tests.probes import learner_for, probe, small_run
from tests.support import ROOT

# After six Adam steps of about 3e-4 each.
TOLERANCE = {"rtol": 0, "atol": 1e-5}


class Branching(PPO):
    def policy_loss(self, policy, batch):
        loss = super().policy_loss(policy, batch)
        return loss if loss > 0 else 2 * loss


class Drifting(PPO):
    """Compiles to the same code as PPO, until its plain attribute changes."""

    factor = None

    def policy_loss(self, policy, batch):
        loss = super().policy_loss(policy, batch)
        return loss if self.factor is None else self.factor * loss

    def after_update(self, episodes):
        self.factor = 0.5
        return {}


@pytest.fixture(autouse=True)
def _nothing_said_yet():
    compiler._say_once.cache_clear()


def test_the_rational_tanh_is_within_a_millionth():
    x = torch.linspace(-20, 20, 400_001)
    assert (rational_tanh(x) - x.double().tanh()).abs().max() < 1e-6
    assert rational_tanh(torch.tensor(torch.nan)).isnan()


@pytest.mark.parametrize("transposed", [False, True])
def test_the_fast_product_is_the_matrix_product_for_any_shape(transposed):
    generator = torch.Generator().manual_seed(0)
    for rows, inner, columns in itertools.product((0, 1, 7, 16, 24, 64, 200), repeat=3):
        left = torch.randn(rows, inner + 3, generator=generator)[:, 2:-1]
        right = torch.randn(inner, columns, generator=generator)
        actual = product(left, right.T.contiguous().T if transposed else right)
        torch.testing.assert_close(actual, left @ right, rtol=0, atol=1e-4)
        assert actual.is_contiguous()  # as the views that were recorded after it assume


@pytest.mark.parametrize(
    ("env", "config"),
    [
        ("CartPole-v1", PPOConfig),
        ("LunarLanderContinuous-v3", POEMConfig),
        (probe("Cue", observation="image_and_vector", action="multi_discrete"), CPPOConfig),
    ],
    ids=["ppo", "poem", "cppo-on-images"],
)
def test_compiled_matches_eager(env, config):
    settings = {"entropy_coef": 0.01, "lr_schedule": "linear"}
    eager, compiled = (
        learner_for(small_run(env, config, backend=backend, **settings))
        for backend in ("eager", "auto")
    )
    assert (eager.backend, compiled.backend) == ("eager", "compiled")
    start = eager.weights.clone()
    for _ in range(3):
        expected, actual = eager.iterate()[0], compiled.iterate()[0]
        assert actual == pytest.approx(expected, rel=1e-3, abs=1e-5, nan_ok=True)
    assert (eager.weights - start).abs().max() > 1e-3
    torch.testing.assert_close(compiled.weights, eager.weights, **TOLERANCE)


def test_a_python_value_that_changes_after_compiling_stops_the_run():
    learner = learner_for(small_run("CartPole-v1", learner=Drifting, backend="compiled"))
    with pytest.raises(TrainingError, match=r"self\.state"):
        learner.iterate()


def test_a_loss_that_cannot_be_compiled_runs_eagerly(caplog):
    assert (
        learner_for(small_run("CartPole-v1", learner=Branching, backend="auto"), 1).backend
        == "eager"
    )
    assert "Python value" in caplog.text
    with pytest.raises(RlxError, match="backend=compiled, but"):
        learner_for(small_run("CartPole-v1", learner=Branching, backend="compiled"))


def test_without_a_compiler_it_says_so_once_and_runs_eagerly(monkeypatch, caplog):
    monkeypatch.setenv("CXX", "no-such-compiler")
    for _ in range(2):
        assert learner_for(small_run("CartPole-v1", backend="auto"), 1).backend == "eager"
    assert caplog.text.count("no C++ compiler") == 1


def test_two_processes_fill_the_cache_at_once_and_a_cut_package_is_rebuilt(tmp_path):
    script = """if True:
        import logging, torch
        from rlx.compilation import cache
        from rlx.compilation.tracing import trace
        logging.basicConfig(level="INFO")
        x = torch.arange(3.0)
        recorded = trace(lambda: x.mul_(2))
        if input() == "cut":
            cache.package_path(recorded).write_bytes(b"PK")
        else:
            cache.load(recorded).boxed_run(recorded.inputs[:])
            print(x.tolist())
    """
    options = {"env": os.environ | {"RLX_CACHE_DIR": str(tmp_path)}, "cwd": ROOT, "text": True}
    command = [sys.executable, "-c", script]
    subprocess.run(command, input="cut\n", check=True, **options)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    processes = [subprocess.Popen(command, **pipes, **options) for _ in range(2)]
    for process in processes:
        print(file=process.stdin, flush=True)
    outputs, notices = zip(*(process.communicate() for process in processes), strict=True)
    assert outputs == ("[0.0, 2.0, 4.0]\n",) * 2
    assert "".join(notices).count("Compiling") == 1
    assert len(list(tmp_path.glob("*.pt2"))) == 1
