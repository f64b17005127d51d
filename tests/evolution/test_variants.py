"""The variants and recipes as users get them: through the YAML."""

from contextlib import closing

import pytest
from hydra import compose, initialize_config_module

from rlx import records
from rlx.cli import composition
from rlx.evolution.loop import GeneticAlgorithm
from rlx.run.stored import evaluate_agent
from rlx.sweeps.resolving import run_config
from tests.support import ROOT, read_rows, warm

VARIANTS = ["ga", "ga_msm", "ga_directed", "ga_msm_directed"]


def composed(*overrides):
    composition.register()
    with initialize_config_module("rlx.conf"):
        return run_config(compose("config", list(overrides)))


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.slow
def test_each_variant_learns_frozen_lake_with_its_own_parts(name):
    run = composed(f"algorithm={name}", "env=frozen_lake")
    plain = composed(f"algorithm={name}", "env=frozen_lake", "recipe=plain").algorithm
    differences = {key for key, value in run.algorithm if value != getattr(plain, key)}
    assert differences == {"regrow_scale", "shrink_fraction"}
    with closing(GeneticAlgorithm(run)) as learner:
        rows = [learner.iterate()[0] for _ in range(60)]
    assert run.algorithm.name == name
    assert rows[-1]["champion_return"] > rows[0]["champion_return"] + 0.1
    assert learner.episodes == 60 * 100 * 100 * (2 if "msm" in name else 1)
    assert all((row["live_connections"] < 300) == ("directed" in name) for row in rows)


@pytest.mark.slow
def test_ga_solves_cartpole(tmp_path):
    run = composed("algorithm=ga", "env=cartpole", "algorithm.generations=5")
    with closing(GeneticAlgorithm(run)) as learner:
        while learner.progress() < 1:
            learner.iterate()
        learner.finish(tmp_path)
    assert evaluate_agent(learner.agent(), run.env, run.eval, run.seed).mean >= 475


@pytest.mark.parametrize("env", sorted(p.stem for p in ROOT.glob("conf/recipe/ga/best/*.yaml")))
def test_a_recipe_is_valid_and_yields_to_the_command_line(env):
    run = composed("algorithm=ga_msm", f"env={env}", "algorithm.generations=7")
    assert (run.algorithm.generations, run.algorithm.breeding) == (7, "multi_step")


def test_an_env_without_a_recipe_gets_a_small_budget():
    algorithm = composed("algorithm=ga", "env=gym", "env.id=Acrobot-v1").algorithm
    assert algorithm.population * algorithm.episodes * algorithm.generations <= 10_000


@pytest.mark.slow
def test_a_run_from_the_command_line(tmp_path):
    arguments = "algorithm=ga_msm_directed", "env=frozen_lake", "algorithm.generations=4"
    done = warm("train", *arguments, f"hydra.run.dir={tmp_path}", draws=True)
    assert done.returncode == 0, done.stderr
    result = records.read_result(tmp_path)
    assert f"Exact return: {result['exact_return']:.5f}" in done.stdout
    assert int(read_rows(tmp_path / "progress.csv")[-1]["env_steps"]) == result["env_steps"]
    assert {"policy.png", "diagnostics.png"} <= {path.name for path in tmp_path.iterdir()}
