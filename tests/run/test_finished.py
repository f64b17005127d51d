"""A finished result stays until a later one replaces it, and has its own weights."""

import os
import shutil
from pathlib import Path

import pytest

import rlx
from rlx import records
from rlx.config import CheckpointConfig, EnvConfig, GAConfig, RunConfig
from rlx.errors import RlxError
from rlx.identity import Identity
from rlx.run.folder import finished_result, plan_run
from scripts.kills import outcome
from tests.probes import small_run
from tests.run.stopping import finish, stop_at, train

SHORT, LONG = (small_run("CartPole-v1", steps=steps) for steps in (128, 320))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("originals")
    train(SHORT, root / "short")
    train(LONG, root / "long")
    return root


@pytest.fixture
def short(originals, tmp_path):
    return shutil.copytree(originals / "short", tmp_path / "run")


def test_an_extension_is_announced_and_recorded(short, originals, caplog):
    assert finish(LONG, short) == outcome(originals / "long")
    assert "from steps=128 to 320" in caplog.text
    event = {"event": "extended", "env_steps": 128, "from": {"steps": 128}, "to": {"steps": 320}}
    assert records.read_result(short)["history"] == [event]
    assert Identity.read(short).extended_at == ()  # without a schedule it leaves no mark
    assert not (short / "next").exists()
    with pytest.raises(RlxError, match="steps: 320 there, 128 here"):
        train(SHORT, short)


def test_an_extension_under_a_schedule_is_not_taken_for_a_fresh_run(tmp_path):
    for steps in (128, 256):
        train(small_run("CartPole-v1", steps=steps, lr_schedule="linear"), tmp_path)
    assert Identity.read(tmp_path).extended_at == ("steps=128",)


def test_an_interrupted_extension_leaves_the_finished_run(short, originals):
    before = records.read_result(short)
    stop_at(0.6, LONG, short)
    assert outcome(short) == outcome(originals / "short")
    assert train(SHORT, short) == before
    assert rlx.evaluate(short).mean == before["eval_return_mean"]
    with pytest.raises(RlxError, match=r"steps: 320 there, 256 here(?s:.*)delete .*next"):
        train(small_run("CartPole-v1", steps=256), short)
    assert finish(LONG, short) == outcome(originals / "long")
    assert len(records.read_result(short)["history"]) == 1


@pytest.mark.parametrize("left_out", [{}, {"steps": None}])
def test_the_default_budget_extends_nothing(short, left_out, caplog):
    config = RunConfig(env=SHORT.env, algorithm=SHORT.algorithm, eval=SHORT.eval, **left_out)
    assert config.steps == 100_000
    assert train(config, short)["env_steps"] == 128
    assert "steps: 128 there, 100000 here" in caplog.text


def test_nor_does_the_gas(tmp_path):
    def run(**budget):
        ga = GAConfig(population=4, episodes=1, **budget)
        return RunConfig(env=EnvConfig(id="CartPole-v1"), algorithm=ga)

    train(run(generations=1), tmp_path)
    assert plan_run(run(), tmp_path).action == "skip"
    assert train(run(generations=2), tmp_path)["generations"] == 2


@pytest.mark.parametrize("name", ["config.yaml", "progress.csv", "result.json"])
def test_a_crash_while_the_later_result_moves_up(short, originals, monkeypatch, name):
    def replace(path, target, replace=Path.replace):
        if path == short / "next" / name:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        train(LONG, short)
    assert not (short / "result.json").exists()
    assert finished_result(LONG, short) is None
    assert finish(LONG, short) == outcome(originals / "long")


def test_the_users_own_files_stay(short):
    (short / "notes.txt").write_text("mine")
    (short / "next").mkdir()
    (short / "next/plan.txt").write_text("mine")
    with pytest.raises(RlxError, match="next is in the way"):
        train(LONG, short)
    shutil.rmtree(short / "next")
    train(LONG, short)
    assert (short / "notes.txt").read_text() == "mine"


def tear(path):
    path.write_bytes(path.read_bytes()[:-40])


def delete_both(path):
    for each in path.parent.glob("*.pt"):
        each.unlink()


def put_back_the_previous(path):
    shutil.copy(path.with_name("checkpoint.previous.pt"), path)


@pytest.mark.parametrize("damage", [os.unlink, tear, delete_both, put_back_the_previous])
def test_other_weights_are_refused_and_training_repairs_the_run(short, originals, damage):
    damage(short / "checkpoint.pt")
    for use in (rlx.load, rlx.evaluate):
        with pytest.raises(RlxError, match=r"checkpoint\.pt(?s:.*)training command"):
            use(short)
    assert finished_result(SHORT, short) is None
    assert finish(SHORT, short) == outcome(originals / "short")
    assert rlx.load(short).weights_sha256() == finished_result(SHORT, short)["weights_sha256"]


def test_a_previous_checkpoint_with_the_final_weights_serves(tmp_path):
    result = train(small_run("CartPole-v1", checkpoint=CheckpointConfig(every_steps=1)), tmp_path)
    tear(tmp_path / "checkpoint.pt")
    assert rlx.load(tmp_path).weights_sha256() == result["weights_sha256"]


def test_an_unfinished_runs_policy_is_called_so(tmp_path, caplog):
    stop_at(0.5, SHORT, tmp_path)
    rlx.load(tmp_path)
    assert "policy at step 64" in caplog.text
