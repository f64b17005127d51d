import gc
import itertools
import json
import os
import subprocess
import sys

import pytest
import torch

from rlx.compilation import cache, compiler
from rlx.compilation.kernels import product, rational_tanh, total
from rlx.compilation.tracing import trace
from rlx.config import CPPOConfig, POEMConfig, PPOConfig
from rlx.errors import RlxError, TrainingError
from rlx.policy_gradient.ppo import PPO
from tests.probes import learner_for, probe, small_run
from tests.support import ROOT

pytestmark = pytest.mark.slow

# After six Adam steps of about 3e-4 each.
TOLERANCE = {"rtol": 0, "atol": 1e-5}


class Branching(PPO):
    def policy_loss(self, policy, batch):
        loss = super().policy_loss(policy, batch)
        return loss if loss > 0 else 2 * loss


class ReadsTheEnvironment(PPO):
    def policy_loss(self, policy, batch):
        loss = super().policy_loss(policy, batch)
        return loss * float(os.environ["FACTOR"]) if "FACTOR" in os.environ else loss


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


@pytest.mark.parametrize("size", [100, 8192, 9155])
def test_the_fast_sum_counts_each_number_once(size):
    x = torch.randint(1, 100, (size,), generator=torch.Generator().manual_seed(0)).float()
    assert total(x) == x.sum()


@pytest.mark.parametrize(
    ("env", "config"),
    [
        ("CartPole-v1", PPOConfig),
        ("Pendulum-v1", POEMConfig),
        (probe("Cue", observation="image_and_vector", action="multi_discrete"), CPPOConfig),
    ],
    ids=["ppo", "poem", "cppo-on-images"],
)
def test_compiled_matches_eager(env, config):
    settings = {"entropy_coef": 0.01, "lr_schedule": "linear"}
    settings |= {} if config is PPOConfig else {"hidden": [16]}  # which builds sooner
    eager, compiled = (
        learner_for(small_run(env, config, backend=backend, **settings))
        for backend in ("eager", "auto")
    )
    start = eager.weights.clone()
    for _ in range(3):
        expected, actual = eager.iterate()[0], compiled.iterate()[0]
        assert actual == pytest.approx(expected, rel=1e-3, abs=1e-5, nan_ok=True)
    assert (eager.backend, compiled.backend) == ("eager", "compiled")
    assert (eager.weights - start).abs().max() > 1e-3
    torch.testing.assert_close(compiled.weights, eager.weights, **TOLERANCE)


def test_a_change_that_no_guard_sees_stops_the_run_before_it_finishes(monkeypatch):
    run = small_run("CartPole-v1", learner=ReadsTheEnvironment, backend="compiled")
    learner = learner_for(run, 3)
    monkeypatch.setenv("FACTOR", "2")
    with pytest.raises(TrainingError, match=r"self\.state"):
        learner.finish(None)


def test_the_garbage_collectors_callbacks_are_not_taken_for_the_functions_effects():
    collections = []
    gc.callbacks.append(lambda *_: collections.append(None))
    try:
        assert not trace(lambda: [[] for _ in range(100_000)]).graph.find_nodes(op="placeholder")
    finally:
        gc.callbacks.pop()


def test_a_loss_that_cannot_be_compiled_runs_eagerly(caplog):
    assert (
        learner_for(small_run("CartPole-v1", learner=Branching, backend="auto"), 1).backend
        == "eager"
    )
    assert "Python value" in caplog.text
    with pytest.raises(RlxError, match="backend=compiled, but"):
        learner_for(small_run("CartPole-v1", learner=Branching, backend="compiled"), 1)


def doubled(backend="auto"):
    x, chosen = torch.arange(3.0), compiler.Compiler(backend, torch.device("cpu"))
    chosen.bind(lambda: x.mul_(2), "doubling")()
    assert x.tolist() == [0, 2, 4]
    return chosen.backend


def test_only_a_cold_cache_needs_a_compiler(monkeypatch, caplog, tmp_path):
    assert doubled() == "compiled"
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert doubled() == "compiled"
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path))
    assert [doubled(), doubled()] == ["eager", "eager"]
    assert caplog.text.count("no C++ compiler") == 1


def test_a_cache_that_cannot_be_made_or_a_changed_torch_means_eager(monkeypatch, caplog, tmp_path):
    assert doubled() == "compiled"
    with monkeypatch.context() as patch:
        patch.delattr(torch._C._dynamo.guards, "_reinterpret_tensor")
        assert doubled() == "eager"
    with monkeypatch.context() as patch:
        patch.delattr(torch.compiler, "_compile_session_context")
        assert doubled() == "eager"
    (tmp_path / "file").touch()
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "file/cache"))
    assert doubled() == "eager"
    assert caplog.text.count("Training eagerly") == 3


def test_an_index_out_of_range_is_an_error_and_no_crash():
    x, index = torch.zeros(3), torch.tensor([1])
    run = compiler.Compiler("compiled", torch.device("cpu")).bind(lambda: x.copy_(x[index]), "it")
    run()
    index += 10
    with pytest.raises(TrainingError, match="out of range"):
        run()


SCRIPT = """if True:
    import logging, torch
    from rlx.compilation.compiler import Compiler
    logging.basicConfig(level="INFO")
    x = torch.arange(3.0)
    Compiler("compiled", x.device).bind(lambda: x.mul_(2), "doubling")()
    print(x.tolist())
"""


@pytest.mark.parametrize("damage", ["zeroed", "foreign"])
def test_a_damaged_build_is_made_again_once_for_two_processes(damage, tmp_path):
    assert doubled() == "compiled"
    x = torch.arange(3.0)
    entry = cache.entry_path(trace(lambda: x.mul_(2)))
    content, library = json.loads(entry.read_text()), entry.with_suffix(".so").read_bytes()
    if damage == "zeroed":
        library = library[:4096] + bytes(4096) + library[8192:]
    else:  # whole, but it needs a library version that this machine lacks
        library = library.replace(b"GLIBCXX_3.4", b"GLIBCXX_9.9")
        del content["sha256"]
        content["sha256"] = cache._digest(content, library)
    (tmp_path / entry.name).write_text(json.dumps(content))
    (tmp_path / entry.name).with_suffix(".so").write_bytes(library)
    for header in entry.parent.glob("*.h*"):  # which saves seconds
        (tmp_path / header.name).symlink_to(header)

    options = {"env": os.environ | {"RLX_CACHE_DIR": str(tmp_path)}, "cwd": ROOT, "text": True}
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", SCRIPT]
    processes = [subprocess.Popen(command, **pipes, **options) for _ in range(2)]
    outputs, notices = zip(*(process.communicate() for process in processes), strict=True)
    assert outputs == ("[0.0, 2.0, 4.0]\n",) * 2
    assert len("".join(notices).splitlines()) == 1  # and no library's warning beside it
    assert "Compiling" in "".join(notices)
