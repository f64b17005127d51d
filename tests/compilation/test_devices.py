"""Device placement, with tensors that hold no data on any machine, and on a real GPU if any."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import rlx
from rlx.compilation.tracing import Intercept, trace
from rlx.config import CPPOConfig, EnvConfig, POEMConfig, PPOConfig
from rlx.policy_gradient import construction, loop
from tests.probes import Recall, learner_for, probe, resumed_after, small_run
from tests.support import ROOT

aten = torch.ops.aten

STEPS = 8
CASES = {
    "tensor-env": (EnvConfig(id="Pendulum-v1", simulator="tensor", num_envs=2), PPOConfig, {}),
    "memory-masks": (
        probe("Recall", masks="info", max_episode_steps=3),
        CPPOConfig,
        {"memory": "gru"},
    ),
    "images": (probe("Cue", observation="image_and_vector"), PPOConfig, {}),
    "mixed": (probe("Cue", action="dict"), POEMConfig, {"delta": 0, "log_std_final": -1}),
    "own-step": (probe("Counting", length=3), PPOConfig, {"learner": "rnd.RND"}),
}


def run_of(case, **settings):
    env, config, own = CASES[case]
    if "learner" in own:
        config = pytest.importorskip("rnd").RNDConfig
    shared = {"normalize_observations": True, "normalize_rewards": True, "rollout_steps": STEPS}
    return small_run(env, config, **shared, **own, **settings)


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/variants")


class StandIn(Intercept):
    """Makes the meta device behave as a GPU: it can be read back, and it does not mix."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)]
        if any(x.is_meta for x in tensors):
            if func is aten._local_scalar_dense.default:
                return {torch.bool: True, torch.int64: STEPS}.get(args[0].dtype, 0.0)
            if func is aten._to_copy.default and kwargs.get("device") == torch.device("cpu"):
                return torch.zeros(args[0].shape, dtype=kwargs.get("dtype") or args[0].dtype)
            if func is not aten.copy_.default:
                assert all(x.is_meta or not x.dim() for x in tensors), f"{func} mixes devices"
        return func(*args, **kwargs)


@pytest.mark.parametrize("case", CASES)
def test_no_tensor_is_left_on_the_cpu(case, monkeypatch):
    monkeypatch.setattr(loop, "choose_device", lambda run: torch.device("meta"))
    monkeypatch.setattr(Recall, "pay", lambda *_: 0.0)  # actions read back as zeros
    with StandIn():
        learner = learner_for(run_of(case))
        learner.updates = 1  # past the first checks, which need real values
        learner.iterate()
        learner.agent().state_dict()
        for function in (learner.gradient_step, learner.collector._act):
            assert all(x.is_meta for x in trace(function).inputs)  # as a CUDA graph needs


def test_auto_leaves_a_gpu_that_this_torch_has_no_kernels_for(monkeypatch):
    def no_kernels(*sizes, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernels)
    assert construction.choose_device(run_of("images", device="auto")).type == "cpu"


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("case", CASES)
def test_cuda_graphs_match_eager_resume_and_store(case, tmp_path):
    eager = learner_for(run_of(case, device="cuda"), 3)
    run = run_of(case, device="cuda", backend="compiled")
    for graphed in (learner_for(run, 3), resumed_after(run, 1, 2)):
        torch.testing.assert_close(graphed.weights, eager.weights, rtol=0, atol=1e-4)
    assert rlx.train(run, tmp_path, quiet=True)["device"] == "cuda"
