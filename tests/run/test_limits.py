"""The memory and the generators that a run finds in its process."""

import random

import numpy as np
import pytest
import torch

import rlx
from rlx import memory
from rlx.errors import RlxError
from rlx.run import process
from tests.probes import small_run

MIB = 2**20


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(str(text))


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": "0::/job/step\n",
            "job/step/memory.max": "max\n",
            "job/memory.max": 100 * MIB,
            "job/memory.current": 70 * MIB,
            "job/memory.stat": f"anon 1\ninactive_file {20 * MIB}\n",
        },
        {  # in a container, whose own group is mounted as the root
            "own": "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n",
            "memory/memory.limit_in_bytes": 100 * MIB,
            "memory/memory.usage_in_bytes": 70 * MIB,
            "memory/memory.stat": f"total_inactive_file {20 * MIB}\n",
        },
    ],
    ids=["v2", "v1"],
)
def test_a_cgroups_limit_applies(tmp_path, monkeypatch, files):
    write(tmp_path, files)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.available_memory() == 50 * MIB
    memory.require_memory(50 * MIB, "This", "")
    with pytest.raises(RlxError, match="container's or job's limit"):
        memory.require_memory(51 * MIB, "This", "")


@pytest.mark.parametrize(
    "variables", [{"MEM_PER_NODE": "64"}, {"MEM_PER_CPU": "32", "CPUS_ON_NODE": "2"}]
)
def test_slurms_limit_applies(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with pytest.raises(RlxError, match="Slurm's limit"):
        memory.require_memory(64 * MIB, "This", "")


def test_slurms_zero_means_the_whole_node(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert memory.available_memory() > 64 * MIB


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpus_generator_follows_the_seed_and_the_step():
    def draw(seed, step):
        process.seed_globals(seed, step, may_start_gpu=True)
        return torch.rand((), device="cuda").item()

    assert draw(0, 0) == draw(0, 0)
    assert len({draw(0, 0), draw(0, 64), draw(1, 0)}) == 3


def test_a_gpu_in_use_gets_the_seed_of_the_cpus_generator(monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    process.seed_globals(3, 64)
    assert seeds == [torch.initial_seed()]


def test_the_callers_generators_go_on_as_if_there_had_been_no_run(tmp_path):
    def draw_after(work):
        process.seed_globals(7, 0)
        work()
        return random.random(), np.random.rand(), torch.rand(()).item()

    undisturbed = draw_after(lambda: None)
    assert draw_after(lambda: rlx.train(small_run("CartPole-v1"), tmp_path, True)) == undisturbed
    assert draw_after(lambda: rlx.evaluate(tmp_path)) == undisturbed
