"""However a run stops, going on gives the weights and logs of a run that never did."""

import errno
import os
import shutil
import signal

import pytest

import rlx
from rlx import records
from rlx.config import CheckpointConfig, CPPOConfig, EnvConfig, KLPPOConfig, POEMConfig, PPOConfig
from rlx.errors import Interrupted, RlxError
from rlx.run import checkpoints
from rlx.run.folder import locked
from scripts.kills import run_with_kills
from tests.probes import probe, small_run
from tests.run.stopping import finish, stop_at
from tests.support import read_rows

EVERY_UPDATE = CheckpointConfig(every_steps=1)
STATEFUL = {
    "normalize_observations": True,
    "normalize_rewards": True,
    "lr_schedule": "linear",
    "noise_correlation": 0.5,
    "rollout_steps": 32,
    "steps": 384,
}
VARIANTS = {
    "ppo": (PPOConfig, {}),
    "poem": (POEMConfig, {"delta": 1.0}),
    "kl_ppo": (KLPPOConfig, {}),
    "cppo": (CPPOConfig, {"fragment_episodes": 2}),
}
RUN = small_run(EnvConfig(id="CartPole-v1", num_envs=2), checkpoint=EVERY_UPDATE, **STATEFUL)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return finish(RUN, tmp_path_factory.mktemp("uninterrupted"))


def test_a_stop_keeps_the_time_of_the_last_update(tmp_path):
    stop_at(0, RUN, tmp_path)
    (row,) = read_rows(tmp_path / records.PROGRESS)
    assert records.read_result(tmp_path)["train_seconds"] >= float(row["seconds"]) > 0


@pytest.mark.slow
@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1", "LunarLanderContinuous-v3"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_resumes_exactly(tmp_path, variant, env_id):
    config, settings = VARIANTS[variant]
    run = small_run(EnvConfig(id=env_id, num_envs=2), config, **STATEFUL, **settings)
    for share in (0.3, 0.6, 1):
        stop_at(share, run, tmp_path / "stopped")
    assert records.read_result(tmp_path / "stopped")["status"] == "interrupted"
    assert finish(run, tmp_path / "stopped") == finish(run, tmp_path / "whole")
    assert records.read_result(tmp_path / "stopped")["episodes_restarted"] == 0


def test_an_episode_that_cannot_be_replayed_restarts_and_the_result_says_so(tmp_path):
    run = small_run(probe("Unrepeatable", length=100, num_envs=2), steps=512)
    stop_at(0.2, run, tmp_path)
    result = rlx.train(run, tmp_path, quiet=True)
    assert (result["episodes_restarted"], result["episodes"], result["env_steps"]) == (2, 2, 512)
    assert result["history"] == [{"event": "restarted", "env_steps": 128}]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(tmp_path, uninterrupted, number):
    run = RUN.model_copy(update={"checkpoint": CheckpointConfig()})
    with pytest.raises(Interrupted) as stop:
        rlx.train(run, tmp_path, True, lambda *_: signal.raise_signal(number))
    assert stop.value.signal_number == number
    assert checkpoints.newest_first(tmp_path)[0]["env_steps"] == 64
    assert finish(run, tmp_path) == uninterrupted


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def tear_a_row(path):
    path.write_bytes(path.read_bytes() + b"123,4")


@pytest.mark.parametrize(
    ("damage", "name"),
    [
        (cut, "checkpoint.pt"),
        (flip_a_bit, "checkpoint.pt"),
        (os.unlink, "checkpoint.pt"),
        (cut, "checkpoint.previous.pt"),
        (cut, "result.json"),
        (cut, "progress.csv"),
        (tear_a_row, "progress.csv"),
        (tear_a_row, "episodes.csv"),
    ],
)
def test_a_torn_file(tmp_path, uninterrupted, damage, name):
    stop_at(0.5, RUN, tmp_path)
    damage(tmp_path / name)
    assert finish(RUN, tmp_path) == uninterrupted


def test_deleted_events_do_not_stop_a_run(tmp_path, uninterrupted):
    stop_at(0.5, RUN, tmp_path)
    shutil.rmtree(tmp_path / "tensorboard")
    assert finish(RUN, tmp_path)["weights_sha256"] == uninterrupted["weights_sha256"]


@pytest.mark.parametrize("damage", [cut, os.unlink])
def test_without_any_good_checkpoint_the_logs_are_left_alone(tmp_path, damage):
    stop_at(0.5, RUN, tmp_path)
    progress = (tmp_path / "progress.csv").read_bytes()
    for path in tmp_path.glob("*.pt"):
        damage(path)
    with pytest.raises(RlxError, match="checkpoint"):
        finish(RUN, tmp_path)
    assert (tmp_path / "progress.csv").read_bytes() == progress


@pytest.mark.parametrize("writes", [1, 4, 13, 15, 16])
def test_a_full_disk(tmp_path, uninterrupted, monkeypatch, writes):
    left = iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space left"):
            finish(RUN, tmp_path)
    assert finish(RUN, tmp_path) == uninterrupted


@pytest.mark.parametrize(("algorithm", "env"), [("poem", "cartpole"), ("ga_msm", "frozen_lake")])
@pytest.mark.slow
def test_sigkill_at_random_moments(tmp_path, algorithm, env):
    kills, same = run_with_kills(algorithm, env, 2, tmp_path, seed=0)
    assert (kills, same) == (2, True)


def test_a_finished_run_is_left_as_it_is_and_another_config_is_refused(tmp_path):
    def files():
        return {p: p.stat().st_mtime_ns for p in tmp_path.rglob("*") if p.name != ".lock"}

    finish(small_run("CartPole-v1"), tmp_path)
    before = files()
    finish(small_run("CartPole-v1", threads=2), tmp_path)
    with pytest.raises(RlxError, match=r"algorithm\.lr: 0\.0003 there, 0\.01 here"):
        finish(small_run("CartPole-v1", lr=0.01), tmp_path)
    assert files() == before


def test_a_folder_in_use_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(RlxError, match="in use"):
        finish(RUN, tmp_path)


def test_files_of_another_program_are_not_overwritten(tmp_path):
    (tmp_path / "progress.csv").write_text("theirs")
    with pytest.raises(RlxError, match=r"holds progress\.csv"):
        finish(RUN, tmp_path)
    assert (tmp_path / "progress.csv").read_text() == "theirs"


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing_even_across_a_resume(tmp_path):
    def run(workers):
        env = EnvConfig(id="Pendulum-v1", num_envs=3, max_episode_steps=25, workers=workers)
        return small_run(env, **STATEFUL)

    stop_at(0.3, run(2), tmp_path / "spread")
    assert finish(run(3), tmp_path / "spread") == finish(run(1), tmp_path / "alone")
