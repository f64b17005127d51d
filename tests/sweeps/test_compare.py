"""`rlx.compare`, from a notebook."""

import subprocess
import sys

import hydra
import pytest

import rlx
from rlx.errors import RlxError
from rlx.policy_gradient.ppo import PPO
from tests.support import warm
from tests.sweeps.sweep_support import NO_REPORT, NO_WORKERS, configs, results

VARIANT = """
from typing import Annotated
from rlx.config import PPOConfig
from rlx.config.search import Search
from rlx.policy_gradient.ppo import PPO

class BoldConfig(PPOConfig):
    boldness: Annotated[float, Search("interval(1, 9)")] = 3.0

def scaled(loss, by):
    return by * loss

class Bold(PPO):
    Config = BoldConfig

    def policy_loss(self, policy, batch):
        return scaled(super().policy_loss(policy, batch), self.coef.boldness)
"""
FILE = "defaults: [ppo, _self_]\nname: bold\nlearner: bold.Bold\nboldness: 3.0"
TINY = ["backend=eager", "steps=64", "algorithm.rollout_steps=8", "algorithm.epochs=1"]
TINY += ["eval.episodes=1"]
CELL = f"""
import gymnasium, rlx
from gymnasium.envs.classic_control import CartPoleEnv

class Own(CartPoleEnv):
    pass

gymnasium.register("Own-v0", Own, max_episode_steps=9)
print(rlx.compare([PPO, Bold], "cartpole", 2, "out", *{TINY}, jobs=2).verdicts)
rlx.compare([Bold], "cartpole", 2, "out", *{TINY}, "{NO_REPORT}")
rlx.compare(Bold, "Own-v0", [5], "own", *{TINY}, "{NO_REPORT}", jobs=1)
"""


def weights(folder):
    return {(r["algorithm"], r["seed"]): r["weights_sha256"] for r in results(folder).values()}


@pytest.mark.slow
def test_a_notebooks_variant_gets_the_weights_of_the_command_line(tmp_path):
    # With -c, as in a notebook, the classes are in no file.
    cell = [sys.executable, "-c", VARIANT + CELL]
    done = subprocess.run(cell, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert "2 of 2 runs had finished" in done.stdout
    assert [result["status"] for result in results(tmp_path / "own").values()] == ["finished"]

    (tmp_path / "bold.py").write_text(VARIANT)
    (tmp_path / "conf/algorithm").mkdir(parents=True)
    (tmp_path / "conf/algorithm/bold.yaml").write_text(FILE)
    command = ["-m", "-cd", "conf", "algorithm=ppo,bold", "seed=0,1", *TINY, NO_REPORT]
    typed = warm("train", *command, NO_WORKERS, "hydra.sweep.dir=typed", cwd=tmp_path)
    assert typed.returncode == 0, typed.stderr
    assert weights(tmp_path / "out") == weights(tmp_path / "typed")
    assert len(set(weights(tmp_path / "out").values())) == 4
    assert {config["env"]["num_envs"] for config in configs(tmp_path / "out")} != {1}  # a recipe's


def test_what_cannot_be_compared(tmp_path):
    class Local(PPO):
        pass

    for arguments, message in [
        (([Local], "cartpole", 2), "top level"),
        (([], "cartpole", 2), "no algorithms"),
        (([dict], "cartpole", 2), "not an rlx learner"),
        ((["pome"], "cartpole", 2), "Did you mean 'poem'"),
        (("ppo", "cartpole", 0), "no values"),
    ]:
        with pytest.raises(RlxError, match=message):
            rlx.compare(*arguments, tmp_path / "it's ${here}")
    assert not list(tmp_path.iterdir())


def test_the_callers_own_hydra_is_left_as_it_was(tmp_path):
    (tmp_path / "app.yaml").write_text("x: 1")
    with hydra.initialize_config_dir(str(tmp_path)):
        rlx.compare("ppo", "cartpole", 1, tmp_path / "out", "hydra.sweeper.dry_run=true")
        assert hydra.compose("app") == {"x": 1}
