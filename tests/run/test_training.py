"""A run's folder, budget, seeds and failures."""

import time

import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlx
from rlx import records, seeding
from rlx.config import CheckpointConfig, EnvConfig, EvalConfig, POEMConfig
from rlx.errors import RlxError, TrainingError
from rlx.policy_gradient.ppo import PPO
from rlx.run import checkpoints
from tests.probes import probe, small_run
from tests.support import read_rows


def train(folder, env="CartPole-v1", *arguments, **settings):
    return rlx.train(small_run(env, *arguments, **settings), folder, quiet=True)


@pytest.mark.draws
def test_the_folder_holds_the_whole_record(tmp_path):
    result = train(tmp_path, "CartPole-v1", POEMConfig, seed=3)
    assert result == records.read_result(tmp_path)
    expected = {"format_version": 1, "status": "finished", "algorithm": "poem", "seed": 3}
    assert result.items() >= (expected | {"env_steps": 256, "backend": "eager"}).items()
    assert {"train_seconds", "git_commit", "mutations_tried", "mutations_accepted"} <= set(result)
    assert result["versions"]["torch"] == torch.__version__

    progress, episodes, evaluation = (
        read_rows(tmp_path / name) for name in ("progress.csv", "episodes.csv", "eval.csv")
    )
    assert [row["env_steps"] for row in progress] == ["64", "128", "192", "256"]
    assert len(episodes) == result["episodes"]
    assert sum(int(row["length"]) for row in episodes) == int(episodes[-1]["env_steps"])
    assert sum(float(row["return"]) for row in evaluation) / 4 == result["eval_return_mean"]
    assert records.read_config(tmp_path)["algorithm"]["rollout_steps"] == 64

    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    logged = [event.value for event in events.Scalars("kl_to_average")]
    assert logged == pytest.approx([float(row["kl_to_average"]) for row in progress])
    for picture in ("learning_curve.png", "diagnostics.png"):
        assert Image.open(tmp_path / picture).width == 700


@pytest.mark.parametrize("backend", ["eager", pytest.param("compiled", marks=pytest.mark.slow)])
def test_the_seed_alone_decides_the_weights(tmp_path, backend):
    first, again, other = (
        train(tmp_path / name, seed=seed, backend=backend, **settings)["weights_sha256"]
        for name, seed, settings in [
            ("a", 0, {}),
            (
                "b",
                0,
                {"checkpoint": CheckpointConfig(every_steps=1), "eval": EvalConfig(episodes=9)},
            ),
            ("c", 1, {}),
        ]
    )
    assert first == again != other


def test_evaluation_seeds_are_apart_from_training_and_from_other_runs():
    training = seeding.training_seeds(0, "envs", 1000)
    evaluations = [
        seeding.evaluation_seeds(seed, 100) for seed in (0, 1, seeding.FIRST_TUNING_SEED)
    ]
    assert max(training) < min(map(min, evaluations))
    assert len({seed for seeds in evaluations for seed in seeds}) == 300
    assert seeding.evaluation_seeds(0, 3) == evaluations[0][:3]


@pytest.mark.parametrize(("num_envs", "total"), [(1, 2048), (3, 6144)])
def test_a_budget_below_one_rollout_records_the_actual_total(tmp_path, num_envs, total):
    env = EnvConfig(id="CartPole-v1", num_envs=num_envs)
    assert train(tmp_path, env, steps=100, rollout_steps=2048, epochs=1)["env_steps"] == total


def test_budgets_and_intervals_count_the_steps_of_all_envs(tmp_path):
    env = EnvConfig(id="CartPole-v1", num_envs=4)
    saved = []

    def note_checkpoint(row, share):
        saved.append(checkpoints.newest_first(tmp_path)[0]["env_steps"])

    run = small_run(env, steps=1280, checkpoint=CheckpointConfig(every_steps=512))
    assert rlx.train(run, tmp_path, True, note_checkpoint)["env_steps"] == 1280
    assert saved == [0, 0, 512, 512, 1024]


def test_a_budget_in_episodes(tmp_path):
    result = train(
        tmp_path, probe("Counting", length=32), steps=None, episodes=5, lr_schedule="linear"
    )
    assert (result["episodes"], result["env_steps"]) == (6, 192)
    rates = [float(row["lr"]) for row in read_rows(tmp_path / "progress.csv")]
    assert rates == pytest.approx([3e-4, 1.8e-4, 0.6e-4])


@pytest.mark.parametrize("what", ["reward", "observation"])
def test_nan_from_the_env_fails_the_run_and_keeps_the_last_good_checkpoint(tmp_path, what):
    with pytest.raises(TrainingError, match=f"{what} at step 150"):
        train(
            tmp_path, probe("Breaks", what=what, at=150), checkpoint=CheckpointConfig(every_steps=1)
        )
    result = records.read_result(tmp_path)
    assert (result["status"], result["eval_return_mean"]) == ("failed", None)
    assert what in result["error"]
    assert checkpoints.newest_first(tmp_path)[0]["env_steps"] == 128
    assert rlx.load(tmp_path).weights.isfinite().all()


def test_a_diverged_loss_fails_the_run(tmp_path):
    with pytest.raises(TrainingError, match=r"loss diverged in the update at step \d+"):
        train(tmp_path, "Pendulum-v1", lr=1e30)
    assert records.read_result(tmp_path)["status"] == "failed"
    assert rlx.load(tmp_path).weights.isfinite().all()


def test_a_rollout_too_large_for_memory_is_refused(tmp_path):
    with pytest.raises(RlxError, match=r"GiB.*algorithm\.rollout_steps"):
        train(tmp_path, rollout_steps=10**13)


def test_a_run_uses_the_threads_that_it_was_given_and_gives_them_back(tmp_path):
    before, during = torch.get_num_threads(), set()
    run = small_run("CartPole-v1", threads=before + 1)
    rlx.train(run, tmp_path, True, lambda *_: during.add(torch.get_num_threads()))
    assert (during, torch.get_num_threads()) == ({before + 1}, before)


def test_compiling_inside_an_update_is_no_training_time(tmp_path, monkeypatch):
    now = [0.0]

    def after_update(learner, episodes):
        now[0] += 10
        learner.build_seconds += 9
        return {}

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(PPO, "after_update", after_update)
    assert train(tmp_path, eval=EvalConfig(episodes=1, every_steps=64))["train_seconds"] == 4
