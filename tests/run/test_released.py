"""Runs that a release stored open whole, score the same, export and go on."""

import shutil

import numpy as np
import pytest
import torch
import yaml
from torch.utils._pytree import tree_map

import rlx
from rlx import records
from rlx.analysis import analyze
from rlx.config import RunConfig
from rlx.envs.make import make_env
from rlx.run.folder import plan_run
from tests.support import ROOT, read_rows, skip_pictures

FORMAT_1 = ROOT / "tests/fixtures/format_1"
ACTIONS = yaml.safe_load((FORMAT_1 / "actions.yaml").read_text())
FINISHED = [name for name in ACTIONS if not name.endswith("unfinished")]


def stored_config(folder):
    return RunConfig.parse(records.read_config(folder))


def observations(folder):
    with make_env(stored_config(folder).env) as env:
        env.observation_space.seed(0)
        return [env.observation_space.sample() for _ in range(8)]


@pytest.mark.parametrize("name", ACTIONS)
def test_it_acts_as_it_did(name):
    agent = rlx.load(FORMAT_1 / name)
    assert agent.weights_sha256() == records.read_result(FORMAT_1 / name)["weights_sha256"]
    actions = [agent.act(observation) for observation in observations(FORMAT_1 / name)]
    assert np.ravel(actions) == pytest.approx(ACTIONS[name], abs=1e-6)


@pytest.mark.parametrize("name", FINISHED)
def test_it_scores_the_same(name):
    # A continuous action's last bits, and so its reward's, depend on the CPU's vector unit.
    returns = [float(row["return"]) for row in read_rows(FORMAT_1 / name / "eval.csv")]
    tolerance = 1e-4 if name.endswith("continuous") else 0
    assert rlx.evaluate(FORMAT_1 / name).returns == pytest.approx(returns, rel=tolerance, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo_continuous", "ppo_nested", "ppo_image", "ga_msm_directed"])
def test_it_exports(name, tmp_path):
    rlx.load(FORMAT_1 / name).export(tmp_path / "policy.pt2")
    policy = torch.export.load(tmp_path / "policy.pt2").module()
    actions = [policy(tree_map(torch.as_tensor, x)).numpy() for x in observations(FORMAT_1 / name)]
    assert np.ravel(actions) == pytest.approx(ACTIONS[name], abs=1e-5)


@pytest.mark.slow
def test_they_are_analysed(tmp_path, monkeypatch):
    skip_pictures(monkeypatch)
    assert len(analyze([FORMAT_1 / name for name in FINISHED], tmp_path).groups) == len(FINISHED)


@pytest.mark.parametrize("name", FINISHED)
def test_it_is_extended(name, tmp_path):
    folder = shutil.copytree(FORMAT_1 / name, tmp_path / "run")
    assert plan_run(stored_config(folder), folder).action == "skip"
    config, before = records.read_config(folder), records.read_result(folder)
    rows = read_rows(folder / "progress.csv")
    if config["steps"]:
        config["steps"] *= 2
    else:
        config["algorithm"]["generations"] *= 2
    result = rlx.train(RunConfig.parse(config), folder, True)
    assert result["env_steps"] > before["env_steps"]
    assert not result.get("episodes_restarted")
    for old, new in zip(rows, read_rows(folder / "progress.csv"), strict=False):
        assert old.items() <= new.items()


def test_an_unfinished_run_ends_where_the_release_ended_it(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "kl_ppo_unfinished", tmp_path / "run")
    rlx.train(stored_config(folder), folder, True)
    whole = FORMAT_1 / "kl_ppo"
    assert read_rows(folder / "episodes.csv") == read_rows(whole / "episodes.csv")
    torch.testing.assert_close(rlx.load(folder).weights, rlx.load(whole).weights)
