"""Grids, through the real command and real workers."""

import os
import signal
import time

import psutil
import pytest

from tests.support import read_rows, warm
from tests.sweeps.sweep_support import (
    NO_REPORT,
    NO_WORKERS,
    STILL,
    dials,
    finished_files,
    held_sweep,
    results,
    sweep,
    wait_until,
    weights,
)

pytestmark = pytest.mark.slow

GRID = ["algorithm=ppo,poem", "seeds=three"]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    done = sweep(folder, *GRID)
    assert done.returncode == 0, done.stderr
    return folder, done


def test_a_grid_ends_in_a_report(undisturbed):
    folder, done = undisturbed
    (comparison,) = read_rows(folder / "report" / "comparisons.csv")
    assert (comparison["algorithm"], comparison["n"], comparison["n_baseline"]) == (
        "poem",
        "3",
        "3",
    )
    assert str(folder / "report" / "report.html") in done.stdout
    assert "6.0 of 6 runs, 00:00 left" in done.stderr
    assert set(folder.iterdir()) == {*results(folder), folder / "report"}


def test_a_killed_grid_does_only_what_is_missing(undisturbed, tmp_path):
    folder = tmp_path / "a sweep"
    with held_sweep(folder, *GRID, after=3) as process:
        process.kill()
    before = finished_files(folder)
    assert before
    assert sweep(folder, *GRID, NO_REPORT, NO_WORKERS).returncode == 0
    assert {result["status"] for result in results(folder).values()} == {"finished"}
    assert weights(folder) == weights(undisturbed[0])
    assert before.items() <= finished_files(folder).items()
    assert not (folder / "report").exists()


def test_a_preempted_submitit_job_is_requeued_and_gives_the_same_weights(undisturbed, tmp_path):
    folder = tmp_path / "sweep"
    with held_sweep(
        folder, "seed=0", "hydra/launcher=submitit_local", NO_REPORT, after=0
    ) as process:
        family = psutil.Process(process.pid).children(recursive=True)
        (job,) = [each for each in family if "submitit.core._submit" in each.cmdline()]
        job.terminate()
        (tmp_path / "released").touch()
        wait_until(lambda: "stopped" in next(folder.glob(".launch-*/0/status.json")).read_text())
        assert [result["status"] for result in results(folder).values()] == ["interrupted"]
        time.sleep(1)  # by when a job that does not wait would have completed
        job.send_signal(signal.SIGUSR2)
        errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    assert len(weights(folder)) == 1
    assert weights(folder).items() <= weights(undisturbed[0]).items()


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]
)
def test_a_signal_saves_the_running_job_and_starts_no_other(tmp_path, number, send):
    folder = tmp_path / "sweep"
    with held_sweep(folder, "seeds=three", "hydra.launcher.n_jobs=1", after=0) as process:
        send(process.pid, number)
        wait_until(lambda: not list(folder.glob(".launch-*/*/wanted")))
        (tmp_path / "released").touch()
        errors = process.communicate(timeout=300)[1]
    assert process.returncode == 128 + number
    assert f"hydra.sweep.dir={folder}" in errors
    assert "Traceback" not in errors
    assert "Warning" not in errors
    ((run, result),) = results(folder).items()
    assert (result["status"], result["env_steps"]) == ("interrupted", 16)
    assert list(folder.iterdir()) == [run]


def test_failed_and_killed_runs_are_reported_and_spare_the_others(tmp_path):
    done = sweep(tmp_path, "+env.kwargs.trouble=raise,not_a_number,die,none")
    assert done.returncode == 1
    assert "3 of 4 runs did not finish" in done.stderr
    statuses = sorted(result["status"] for result in results(tmp_path).values())
    assert statuses == ["failed", "failed", "failed", "finished"]
    report = (tmp_path / "report" / "report.html").read_text("utf-8")
    assert "ZeroDivisionError" in report
    assert "killed" in report
    (traceback,) = tmp_path.glob("*/traceback.txt")
    assert "scripted_env.py" in traceback.read_text("utf-8")


def test_one_thread_a_job_and_a_raised_budget_extends_the_run(tmp_path):
    arguments = ["+env.kwargs.trouble=threads", NO_REPORT]
    sweep(tmp_path, *arguments, env=os.environ | {"OMP_NUM_THREADS": "4"})
    ((run, result),) = results(tmp_path).items()
    assert result["eval_return_mean"] == 1
    first_rows = read_rows(run / "progress.csv")

    assert sweep(tmp_path, *arguments, "steps=96", NO_WORKERS).returncode == 0
    assert [result["env_steps"] for result in results(tmp_path).values()] == [96]
    assert read_rows(run / "progress.csv")[:4] == first_rows

    lowered = sweep(tmp_path, *arguments, "seed=1,0")
    assert "steps: 96 there, 64 here" in lowered.stderr
    assert list(results(tmp_path)) == [run]


def test_no_job_starts_unless_all_are_valid(tmp_path):
    done = sweep(tmp_path / "sweep", "env.id=CartPole-v1,CartPol-v1")
    assert "Did you mean 'CartPole-v1'?" in done.stderr
    assert done.returncode == 1
    assert not (tmp_path / "sweep").exists()


def test_no_secret_reaches_a_file_of_a_sweep_or_its_study(tmp_path):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\nenv.kwargs.in_file: ftp://me:hunter2filed@host/x"
    )
    done = warm(
        *("train", "-m", "-cd", tmp_path / "conf", "experiment=mine"),
        *(*STILL, dials("Dial"), NO_REPORT),
        "+env.kwargs.url=postgresql://me:hunter2typed@db/x",
        "+env.kwargs.key=${oc.env:THE_KEY}",
        *("tuning=paper", "tuning.trials=1", "hydra/launcher=submitit_local"),
        f"hydra.sweep.dir={tmp_path}/sweep",
        env=os.environ | {"THE_KEY": "hunter2variable"},
        draws=True,
    )
    assert done.returncode == 0, done.stderr
    files = [path for path in (tmp_path / "sweep").rglob("*") if path.is_file()]
    assert {"best.yaml", "study.db", "config.yaml"} <= {path.name for path in files}
    assert any(path.suffix == ".pkl" for path in files)
    assert [path for path in files if b"hunter2" in path.read_bytes() + bytes(path)] == []
    assert "hunter2" not in done.stdout + done.stderr


def test_a_worker_registers_a_built_in_env_once(tmp_path):
    done = warm(
        "train", "-m", "env=lunar_lander_fuel", *STILL, NO_REPORT, f"hydra.sweep.dir='{tmp_path}'"
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
