"""A better recipe strands no stored run, and a user's other choice is still refused."""

import shutil

import pytest

from rlx import records
from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.errors import RlxError
from rlx.identity import Identity, with_later_keys
from rlx.run.continuation import with_values
from rlx.run.folder import plan_run
from tests.probes import small_run
from tests.run.stopping import finish, stop_at, train
from tests.support import ROOT, warm

FORMAT_1 = ROOT / "tests/fixtures/format_1"
OLD_RECIPE = {"algorithm.max_grad_norm": 0.1, "env.num_envs": 2}
NEW_RECIPE = {"algorithm.hidden": [16], "env.num_envs": 4, "env.action_repeat": 2}


def run(recipe, **settings):
    config = small_run("CartPole-v1", **settings)
    left_open = (OLD_RECIPE | NEW_RECIPE).keys() - {f"algorithm.{key}" for key in settings}
    return with_values(config.with_given(config.given() - left_open), recipe)


def test_a_run_resumes_and_is_extended_with_its_own_recipe(tmp_path, caplog):
    stop_at(0.5, run(OLD_RECIPE), tmp_path / "run")
    train(run(NEW_RECIPE), tmp_path / "run")
    assert "env.num_envs: 2 there, 4 here" in caplog.text
    direct = finish(run(OLD_RECIPE, steps=512), tmp_path / "direct")
    assert finish(run(NEW_RECIPE, steps=512), tmp_path / "run") == direct


@pytest.mark.parametrize(("then", "now"), [({"max_grad_norm": 1}, {}), ({}, {"max_grad_norm": 1})])
def test_a_key_that_either_command_gave_must_agree(tmp_path, then, now):
    stop_at(0, run({}, **then), tmp_path)
    with pytest.raises(RlxError, match=r"different config:\n  algorithm\.max_grad.*\nUse another"):
        plan_run(run(NEW_RECIPE, **now), tmp_path)


def test_another_pick_of_auto_is_no_conflict(tmp_path):
    stop_at(0, small_run("CartPole-v1"), tmp_path)
    config = small_run(EnvConfig(id="CartPole-v1", simulator="auto"))
    assert config.env.simulator == "tensor"
    assert "env.simulator" not in config.with_given(["env"]).given()  # as under recipe=plain
    assert plan_run(config, tmp_path).config.env.simulator == "gymnasium"
    with pytest.raises(RlxError, match="simulator: gymnasium there, tensor here"):
        plan_run(small_run(EnvConfig(id="CartPole-v1", simulator="tensor")), tmp_path)


def test_the_given_keys_reach_another_process():
    config = RunConfig.unpack(run(OLD_RECIPE, gamma=0.9).pack())
    assert config == run(OLD_RECIPE, gamma=0.9)
    assert config.given() & {"algorithm.gamma", "algorithm.max_grad_norm"} == {"algorithm.gamma"}


def test_car_racing_goes_on_with_its_first_recipe(tmp_path):
    stored = records.read_config(FORMAT_1 / "ppo_image")
    frames = {"_target_": "rlx.envs.wrappers.GreyFrames", "size": 96}
    stack = {"_target_": "gymnasium.wrappers.FrameStackObservation", "stack_size": 4}
    labels = {"id": "CarRacing-v3", "name": "car_racing"}
    stored["env"] |= labels | {"kwargs": {}, "wrappers": [frames, stack]}
    stored["algorithm"] |= {"rollout_steps": 2048, "hidden": [64, 64]}
    del stored["env"]["simulator"]
    folder = shutil.copytree(FORMAT_1 / "ppo_image", tmp_path / "run")
    records.write_config(folder, stored)

    command = RunConfig(env=EnvConfig(**labels), steps=10**6, eval=stored["eval"])
    today = NEW_RECIPE | {"env.wrappers": [frames], "env.simulator": "envpool"}
    plan = plan_run(with_values(command, today), folder)
    assert (plan.action, plan.config.env.wrappers) == ("extend", [frames, stack])
    assert (plan.config.env.simulator, plan.config.algorithm) == ("gymnasium", PPOConfig())


@pytest.mark.slow
def test_the_releases_own_command_extends_its_run(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "ppo_continuous", tmp_path / "run")
    typed = ["env=pendulum", "algorithm.rollout_steps=16", "algorithm.hidden=[8]", "backend=eager"]
    typed += ["env.max_episode_steps=50", "eval.episodes=3", f"hydra.run.dir={folder}"]
    assert "algorithm.epochs: 2 there" in warm("train", *typed).stderr
    typed.append("algorithm.epochs=2")
    assert "different config" in warm("train", *typed, "recipe=plain").stderr
    assert "had already finished" in warm("train", *typed).stdout
    assert "from steps=1000 to 1200" in warm("train", *typed, "steps=1200").stderr
    before, after = (
        records.settings(records.read_config(f)) for f in (FORMAT_1 / "ppo_continuous", folder)
    )
    assert after.items() >= (before | {"steps": 1200}).items()


def test_a_run_that_is_older_than_a_key_has_its_default(tmp_path):
    result = train(small_run("CartPole-v1"), tmp_path)
    config = records.read_config(tmp_path)
    new = Identity.of(config, result)
    del config["algorithm"]["noise_correlation"]
    old, _ = with_later_keys([Identity.of(config, {}), new])
    assert old.settings == new.settings
