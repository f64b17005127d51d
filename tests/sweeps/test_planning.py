"""Which runs a grid's command line stands for, and where they go."""

from types import SimpleNamespace

import joblib
import pytest
from hydra.core.plugins import Plugins

from rlx import records
from rlx.errors import RlxError
from rlx.sweeps.grid import plan
from rlx.sweeps.launchers import workers_of

EXPERIMENT = """# @package _global_
defaults:
  - override /recipe: plain
  - override /seeds: ten
steps: 500
hydra:
  sweeper:
    params:
      algorithm: ppo,poem
      algorithm.lr: 0.1,0.2
"""


@pytest.fixture
def jobs_of(composer_of):
    return lambda *arguments: plan(composer_of(*arguments))


@pytest.mark.parametrize(
    ("arguments", "seeds"),
    [
        ("seeds=three", [0, 1, 2]),
        ("seeds=ten", list(range(10))),
        ("seed=4,2,4", [4, 2]),
        ("seed=range(2)", [0, 1]),
        ("seed=7 seeds=ten", [7]),
    ],
)
def test_seeds(jobs_of, arguments, seeds):
    assert [job.config.seed for job in jobs_of(*arguments.split())] == seeds


def test_the_command_line_wins_over_an_experiment(jobs_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text(EXPERIMENT)
    assert len(jobs_of("experiment=mine")) == 40
    jobs = jobs_of(
        "experiment=mine", "algorithm=cppo", "algorithm.lr=0.3", "seeds=three", "steps=9"
    )
    found = [(j.config.algorithm.name, j.config.algorithm.lr, j.config.steps) for j in jobs]
    assert found == [("cppo", 0.3, 9)] * 3


def test_a_key_that_only_the_swept_algorithms_have(jobs_of):
    jobs = jobs_of("algorithm=kl_ppo,cppo", "algorithm.kl_target=0.5")
    assert [job.config.algorithm.kl_target for job in jobs] == [0.5, 0.5]


def test_an_interpolation_sees_its_own_seed(jobs_of):
    jobs = jobs_of("seed=1,2", "algorithm.epochs=${seed}")
    assert [job.config.algorithm.epochs for job in jobs] == [1, 2]


def test_folders_follow_from_the_settings_and_not_from_the_command(jobs_of):
    (alone,) = jobs_of("algorithm=poem", "seed=1", "steps=100")
    among = jobs_of("seeds=three", "steps=200", "threads=2", "algorithm=ppo,poem")
    assert [
        (j.config.algorithm.name, j.config.seed) for j in among if j.folder == alone.folder
    ] == [("poem", 1)]
    assert jobs_of("algorithm=poem", "seed=1", "algorithm.lr=0.5")[0].folder != alone.folder


def test_any_name_gives_a_folder_of_its_own_inside_the_sweep(jobs_of, tmp_path):
    jobs = jobs_of(f"algorithm.name='../../x','..','a/b','a b','{'é' * 300}'")
    assert len({job.folder for job in jobs}) == 5
    for job in jobs:
        job.folder.mkdir(parents=True)
        assert job.folder.resolve().parent == tmp_path / "sweep"
        assert not job.folder.name.startswith(".")


def test_a_swept_budget_keeps_its_runs_apart_and_finds_earlier_ones(jobs_of):
    (first,) = jobs_of("steps=200")
    first.folder.mkdir(parents=True)
    records.write_config(first.folder, first.config.model_dump())
    short, same, long = (job.folder for job in jobs_of("steps=100,200,300"))
    assert same == first.folder
    assert len({short, same, long}) == 3
    long.mkdir()
    assert jobs_of("steps=300")[0].folder == long


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("algorithm.gamma=0.9,2", "In the job with algorithm.gamma=2"),
        ("backend=eager,compiled", "give the same run"),
        ("algorithm.lr=interval(0,1)", "add tuning=NAME"),
        ("seed=range(0)", "gives no values"),
    ],
)
def test_bad_grids(jobs_of, arguments, message):
    with pytest.raises(RlxError, match=message):
        jobs_of(arguments)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("", 8),
        ("threads=3", 2),
        ("threads=16", 1),
        ("hydra.launcher.n_jobs=3", 3),
        ("env.workers=2", 4),
        ("env.workers=auto", 8),
    ],
)
def test_jobs_share_out_the_cores(composer_of, monkeypatch, arguments, count):
    monkeypatch.setattr(joblib._parallel_backends, "cpu_count", lambda: 8)
    composer = composer_of(*arguments.split())
    launcher = Plugins.instance().instantiate_launcher(SimpleNamespace(), print, composer.master)
    assert workers_of(launcher, [plan(composer)[0].config]).count == count


def test_slurm_jobs_resume_when_their_time_runs_out(composer_of):
    launcher = composer_of("hydra/launcher=submitit_slurm").master.hydra.launcher
    assert launcher.timeout_min > 60
    assert launcher.max_num_timeout > 0


@pytest.mark.parametrize("env", ["mountain_car", "lunar_lander", "frozen_lake"])
def test_poems_bonus_is_bounded_unless_the_papers_loss_is_asked_for(jobs_of, env):
    best, plain = jobs_of("algorithm=poem", f"env={env}", "recipe=best,plain")
    assert best.config.algorithm.diversity_limit > 0
    assert plain.config.algorithm.diversity_limit is None
