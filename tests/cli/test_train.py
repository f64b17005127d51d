"""Whole runs from the command line."""

import subprocess
import sys
import zipfile
from shutil import copytree, ignore_patterns

import pytest

from rlx import records
from tests.support import ROOT, read_rows, warm

pytestmark = pytest.mark.slow

TINY = ["backend=eager", "steps=32", "algorithm.rollout_steps=16", "env.num_envs=2"]
TINY += ["algorithm.epochs=1", "eval.episodes=1", "env.max_episode_steps=12"]
POEM_ENVS = ["mountain_car", "lunar_lander_fuel", "bipedal_walker", "car_racing"]
CPPO_ENVS = ["alien_ram", "asterix", "enduro", "space_invaders_ram"]


def finished(folder, *arguments, **options):
    process = warm("train", *arguments, f"hydra.run.dir={folder}", draws=True, **options)
    assert process.returncode == 0, process.stderr
    assert str(folder) in process.stdout
    return records.read_result(folder)


def test_with_no_arguments_it_solves_cartpole(tmp_path):
    result = finished(tmp_path)
    assert (result["env"], result["algorithm"], result["backend"]) == (
        "cartpole",
        "ppo",
        "compiled",
    )
    assert result["eval_return_mean"] >= 475


@pytest.mark.parametrize(
    ("envs", "algorithms"), [(POEM_ENVS, ["ppo", "poem"]), (CPPO_ENVS, ["kl_ppo", "cppo"])]
)
def test_each_paper_env_trains_under_its_papers_algorithms(run_here, tmp_path, envs, algorithms):
    grid = [f"env={','.join(envs)}", f"algorithm={','.join(algorithms)}"]
    run_here(*grid, *TINY, "hydra.sweeper.report=false")
    results = [records.read_result(path.parent) for path in tmp_path.rglob("result.json")]
    done = {(r["env"], r["algorithm"]) for r in results if r["status"] == "finished"}
    assert done == {(env, algorithm) for env in envs for algorithm in algorithms}


def test_the_example_variant_gets_the_compiled_path_and_the_recipe(tmp_path):
    example = ROOT / "examples/variants"
    source = (example / "rollback.py").read_text()
    assert source.count("\n") < 40
    assert source in (ROOT / "docs/own-algorithm.md").read_text()
    result = finished(
        tmp_path, "-cd", "conf", "algorithm=rollback", "algorithm.hidden=[64]", cwd=example
    )
    assert (result["algorithm"], result["backend"]) == ("rollback", "compiled")
    assert result["eval_return_mean"] >= 475
    assert len({row["lr"] for row in read_rows(tmp_path / "progress.csv")}) > 1


def test_the_example_env_learns(tmp_path):
    example = ROOT / "examples/own_env"
    arguments = ["-cd", "conf", "env=grid_world", "backend=eager", "steps=12_000"]
    arguments += ["env.kwargs.size=3", "algorithm.rollout_steps=64", "algorithm.lr=2e-3"]
    arguments += ["env.num_envs=8"]
    # No two cells are more than two moves apart.
    assert finished(tmp_path, *arguments, cwd=example)["eval_return_mean"] >= -2


def test_the_wheel_holds_every_module_and_config(tmp_path):
    ignored = ignore_patterns(".*", "outputs", "build", "*.egg-info", "__pycache__", "docs")
    source = copytree(ROOT, tmp_path / "source", ignore=ignored)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    expected = {
        prefix + path.relative_to(source).as_posix()
        for folder, prefix in [("rlx", ""), ("conf", "rlx/")]
        for path in (source / folder).rglob("*.*")
    }
    assert expected <= set(zipfile.ZipFile(wheel).namelist())
