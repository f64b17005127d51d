"""Studies, through the real command."""

import shutil
from pathlib import Path

import optuna
import pytest
import yaml

from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.run.continuation import StoredRun
from rlx.seeding import FIRST_TUNING_SEED
from tests.support import read_rows, warm
from tests.sweeps.sweep_support import (
    NO_REPORT,
    NO_WORKERS,
    SCRIPTED,
    finished_files,
    held_sweep,
    results,
    sweep,
    weights,
)

pytestmark = pytest.mark.slow

REWARD = "env.kwargs.reward"
STUDY = [
    "tuning=ppo",
    f"+{REWARD}=interval(0,1)",
    "tuning.trials=9",
    "tuning.seeds=1",
    "tuning.batch=4",
    "tuning.prune_at=[0.4]",
    "tuning.prune_below=0.7",
    "tuning.retest=2",
    "tuning.retest_seeds=2",
]


def trials_of(folder):
    return optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/study.db").trials


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    done = sweep(folder, *STUDY, NO_WORKERS, draws=True)
    assert done.returncode == 0, done.stderr
    return folder


def test_a_study_stops_its_worst_trials_early(undisturbed):
    trials = trials_of(undisturbed)
    pruned = [trial for trial in trials if trial.state.name == "PRUNED"]
    assert len(trials) == 9
    assert pruned
    for trial in pruned:
        (result,) = results(undisturbed / "trials" / f"{trial.number:04}").values()
        assert result["env_steps"] == 32
        assert trial.params[REWARD] < max(t.params[REWARD] for t in trials[: trial.number])
    assert [row["state"] for row in read_rows(undisturbed / "trials.csv")] == [
        trial.state.name.lower() for trial in trials
    ]
    for picture in ("history.png", "importance.png"):
        assert (undisturbed / picture).read_bytes().startswith(b"\x89PNG")


def test_trials_and_retests_have_seeds_of_their_own(undisturbed):
    search, retest = (
        {result["seed"] for result in results(undisturbed / part).values()}
        for part in ("trials", "retest")
    )
    assert (len(search), len(retest)) == (1, 2)
    assert not search & retest
    assert min(search | retest) >= FIRST_TUNING_SEED


def test_best_yaml_trains_the_winner_on_ordinary_seeds(undisturbed, tmp_path):
    winner = max(trials_of(undisturbed), key=lambda trial: trial.params[REWARD])
    best = ["-cd", undisturbed, "-cn", "best"]
    alone = yaml.safe_load(warm("train", *best, "--cfg", "job").stdout)
    assert (alone["seed"], alone["steps"], "tuning" in alone) == (0, None, False)

    typed = ["steps=32", "backend=eager", "algorithm.clip=0.5", NO_WORKERS, NO_REPORT]
    done = warm("train", "-m", *best, "seeds=three", *typed, f"hydra.sweep.dir={tmp_path}")
    assert done.returncode == 0, done.stderr
    assert [result["seed"] for result in results(tmp_path).values()] == [0, 1, 2]
    for run, result in results(tmp_path).items():
        algorithm = yaml.safe_load((run / "config.yaml").read_bytes())["algorithm"]
        assert result["eval_return_mean"] == pytest.approx(winner.params[REWARD])
        assert (algorithm["lr"], algorithm["clip"]) == (winner.params["algorithm.lr"], 0.5)
        assert algorithm["rollout_steps"] == 16


def test_a_killed_study_ends_as_if_it_had_not_been(undisturbed, tmp_path):
    folder = tmp_path / "study"
    with held_sweep(folder, *STUDY, after=5) as process:
        assert "in use by another process" in sweep(folder, *STUDY).stderr
        process.kill()
    assert any(trial.state.name == "RUNNING" for trial in trials_of(folder))
    before = finished_files(folder)
    assert before

    done = sweep(folder, *STUDY, NO_WORKERS)
    assert done.returncode == 0, done.stderr
    resumed, straight = (
        [(trial.state, trial.params, trial.value) for trial in trials_of(place)]
        for place in (folder, undisturbed)
    )
    assert resumed == straight
    assert len({str(params) for _, params, _ in resumed}) == 9
    assert all(state.is_finished() for state, _, _ in resumed)
    assert weights(folder) == weights(undisturbed)
    assert before.items() <= finished_files(folder).items()


def test_trials_that_raise_or_give_nan_fail_and_the_study_goes_on(run_here, tmp_path):
    space = ["tuning=paper", "tuning.around=null", "+env.kwargs.trouble=raise,not_a_number,none"]
    run_here(*SCRIPTED, *space, "tuning.trials=3", "tuning.seeds=2", "tuning.batch=1")
    folder = tmp_path / "sweep"
    states = {t.params["env.kwargs.trouble"]: t.state.name for t in trials_of(folder)}
    assert states == {"raise": "FAIL", "not_a_number": "FAIL", "none": "COMPLETE"}
    assert len(results(folder)) == 6
    assert "trouble: none" in (folder / "best.yaml").read_text("utf-8")


def test_a_study_whose_trials_all_fail_says_why(run_here, tmp_path):
    with pytest.raises(RlxError, match=r"All 1 trials failed\. The first: ZeroDivisionError"):
        run_here(*SCRIPTED, "tuning=paper", "tuning.trials=1", "+env.kwargs.trouble=raise")
    assert not (tmp_path / "sweep/best.yaml").exists()


def test_a_study_of_the_first_release_goes_on_with_its_own_space(run_here, tmp_path):
    folder = tmp_path / "sweep"
    shutil.unpack_archive(Path(__file__).with_name("released_study.tar.xz"), folder)
    before = [(trial.params, trial.value) for trial in trials_of(folder)]
    run_here(
        *("algorithm=kl_ppo", "tuning=ppo", "backend=eager", "steps=64", "eval.episodes=2"),
        *("algorithm.rollout_steps=16", "algorithm.hidden=[4]"),
        *("tuning.trials=3", "tuning.seeds=1", "tuning.retest=0"),
    )
    *old, new = trials_of(folder)
    assert [(trial.params, trial.value) for trial in old] == before
    assert (new.state.name, new.params.keys()) == ("COMPLETE", old[0].params.keys())
    assert "algorithm.clip" in new.params
    assert new.user_attrs["passed"] == 0.4
    first, *_, last = (StoredRun.read(run) for run in results(folder))
    assert set(first.changes(RunConfig.parse(last.config))) <= set(new.params)
