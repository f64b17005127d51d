"""What a cluster or several GPUs would meet, with stand-ins for both."""

import os
import tempfile
from types import SimpleNamespace

import pytest
import torch
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher

from rlx.sweeps.dispatch import run_jobs
from rlx.sweeps.gpus import take_a_gpu
from rlx.sweeps.jobs import QueuedConfigs, Slot, Status
from rlx.sweeps.launchers import workers_of
from rlx.sweeps.progress import Progress


@pytest.mark.slow
def test_a_large_sweep_is_several_slurm_arrays(composer_of, jobs_of, monkeypatch):
    composer = composer_of("hydra/launcher=submitit_slurm")
    arrays = []

    def launch(launcher, job_overrides, initial_job_idx):
        arrays.append(len(job_overrides))
        for overrides in job_overrides:
            Slot(composer.folder / overrides[-1].partition("=")[2]).report(Status("finished"))
        return [SimpleNamespace(return_value=None)]

    monkeypatch.setattr(SlurmLauncher, "launch", launch)
    jobs = jobs_of("seed=range(1002)")
    workers = workers_of(composer, [jobs[0].config])
    ended = run_jobs(jobs, workers, composer.folder, Progress(len(jobs)))
    assert (arrays, len(ended)) == ([1000, 2], 1002)


def test_a_queued_job_needs_no_yaml_file(composer_of, jobs_of, tmp_path):
    experiment = tmp_path / "conf/experiment/mine.yaml"
    experiment.write_text("# @package _global_\nsteps: 77")
    composer, (job,) = composer_of("experiment=mine"), jobs_of("experiment=mine")
    Slot(composer.folder / "slot").assign(job, workers_of(composer, [job.config]).terms)
    experiment.write_text("torn: [")
    overrides = [*job.overrides, "hydra.sweep.subdir=slot"]
    assert QueuedConfigs().load_sweep_config(composer.master, overrides).steps == 77


@pytest.mark.parametrize(("visible", "taken"), [(None, "0101"), ("3,5", "3535")])
def test_workers_share_the_gpus(monkeypatch, tmp_path, visible, taken):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def new_worker():
        monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": visible} if visible else {})
        return take_a_gpu.__wrapped__(), os.environ["CUDA_VISIBLE_DEVICES"]

    seats, gpus = zip(*(new_worker() for _ in range(4)), strict=True)
    assert "".join(gpus) == taken
    seats[1].release()
    assert new_worker()[1] == taken[1]
