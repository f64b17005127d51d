"""An env without a recipe file gets the default recipe, for the keys that nobody set."""

import shutil

import gymnasium as gym
import numpy as np
import pytest

import rlx
from rlx import records
from rlx.analysis.baselines import pair_with_baseline
from rlx.analysis.groups import group_runs
from rlx.analysis.loading import load
from rlx.config import EnvConfig, GAConfig, POEMConfig, PPOConfig, RunConfig
from rlx.run.default_recipe import with_default_recipe
from tests.support import ROOT, warm

TEXTBOOK = PPOConfig()


class Plant(gym.Env):
    """A valve must open when a pressure near 50,000 and a leak near 0.002 are high together."""

    observation_space = gym.spaces.Box(0, np.inf, (2,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._draw(), {}

    def step(self, action):
        reward = 5000.0 if action == (self.causes.sum() > 0) else 0.0
        return self._draw(), reward, True, False, {}

    def _draw(self):
        self.causes = self.np_random.uniform(-1, 1, 2)
        return np.float32([50_000, 0.002] + self.causes * [2000, 0.0005])


gym.register("Plant-v0", Plant)


def filled(env, algorithm=TEXTBOOK):
    return with_default_recipe(RunConfig(env=EnvConfig(id=env), algorithm=algorithm))


@pytest.mark.slow
def test_an_env_in_engineering_units_is_solved_with_no_setting(tmp_path):
    env = EnvConfig(id="Plant-v0")
    config = RunConfig(env=env, steps=5000, backend="eager", eval={"episodes": 200})
    # A policy that reads only one of the two numbers earns 3,750 at best.
    assert rlx.train(config, tmp_path, quiet=True)["eval_return_mean"] > 4700


@pytest.mark.parametrize(
    ("env", "kind"),
    [("Taxi-v4", "discrete"), ("Pendulum-v1", "continuous"), ("CarRacing-v3", "pixels")],
)
def test_the_spaces_choose_the_file(env, kind):
    recipe = records.from_yaml((ROOT / f"conf/recipe/ppo/default/{kind}.yaml").read_bytes())
    config = filled(env, POEMConfig())
    assert config.algorithm == POEMConfig(**recipe.pop("algorithm"))
    assert (config.env, recipe) == (EnvConfig(id=env), {})
    assert not any(key.startswith("algorithm.") for key in config.given())


@pytest.mark.parametrize("env", ["Pendulum-v1", "CarRacing-v3"])
@pytest.mark.parametrize(
    "chosen", [{"lr_schedule": "constant"}, {"distribution": "beta"}, {"model": "mine.Model"}]
)
def test_what_the_user_chose_stands(env, chosen):
    algorithm = filled(env, PPOConfig(**chosen)).algorithm
    assert algorithm.normalize_rewards
    assert dict(algorithm).items() >= chosen.items()


def test_plain_and_the_ga_take_nothing_from_it():
    config = RunConfig(env=EnvConfig(id="Plant-v0"))
    assert with_default_recipe(config.plain()).algorithm == TEXTBOOK
    assert with_default_recipe(config).algorithm != TEXTBOOK
    assert filled("Plant-v0", GAConfig()).algorithm == GAConfig()


def test_a_stored_run_keeps_the_textbook(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format_1/ppo_taxi", tmp_path / "run")
    stored = records.read_config(folder)
    given = {k: v for k, v in stored["algorithm"].items() if v != getattr(TEXTBOOK, k)}
    config = RunConfig.parse(stored | {"algorithm": given, "steps": stored["steps"] + 1})
    rlx.train(config, folder, quiet=True)
    assert records.read_config(folder)["algorithm"].items() >= stored["algorithm"].items()


@pytest.mark.slow
def test_a_sweep_gives_it_to_envs_without_a_file(tmp_path):
    typed = ["env=cartpole,Taxi-v4", "recipe=best,plain", "algorithm.rollout_steps=16", "steps=32"]
    typed += ["backend=eager", "eval.episodes=1", "hydra.sweeper.report=false"]
    done = warm("train", "-m", *typed, "hydra/launcher=basic", f"hydra.sweep.dir={tmp_path}")
    assert done.returncode == 0, done.stderr
    runs = [records.read_config(path.parent) for path in tmp_path.glob("*/config.yaml")]
    assert {run["algorithm"]["rollout_steps"] for run in runs} == {16}
    assert sorted((run["env"]["name"], run["algorithm"]["normalize_rewards"]) for run in runs) == [
        ("Taxi-v4", False),
        ("Taxi-v4", True),
        ("cartpole", False),
        ("cartpole", False),
    ]
    groups, _ = group_runs(load([tmp_path], [], None).runs)
    pairs = {(baseline.label, other.label) for baseline, other in pair_with_baseline(groups)}
    assert pairs == {("ppo (recipe=plain)", "ppo (recipe=best)")}
