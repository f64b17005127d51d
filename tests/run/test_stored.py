"""Evaluating, filming, exporting and reopening stored runs."""

import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest
import torch
from PIL import Image

import rlx
from rlx import records
from rlx.config import EvalConfig
from rlx.envs.make import make_env
from rlx.errors import RlxError
from rlx.run.video import film
from tests.probes import probe, small_run
from tests.support import read_rows, warm

RLX_EVALUATE = Path(sys.executable).with_name("rlx-evaluate")


@pytest.fixture(scope="module")
def pendulum(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pendulum")
    rlx.train(small_run("Pendulum-v1", normalize_observations=True, lr=0.01), folder, quiet=True)
    return folder


@pytest.mark.slow
def test_a_new_process_repeats_the_score_and_exports_a_policy_that_needs_no_rlx(pendulum, tmp_path):
    policy, gif = tmp_path / "policy.pt2", tmp_path / "new" / "run.gif"
    command = [RLX_EVALUATE, pendulum, "--export", policy, "--video", gif]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"{records.read_result(pendulum)['eval_return_mean']:.10g}" in printed
    assert Image.open(gif).n_frames > 20
    assert "action = policy(observation)" in printed

    script = """if True:
        import sys, torch
        sys.modules["rlx"] = None
        print(torch.export.load("policy.pt2").module()(torch.tensor([0.6, -0.8, 3.0])).item())
    """
    action = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    agent = rlx.load(pendulum)
    assert agent.normalizer.mean.any()
    assert float(action) == pytest.approx(agent.act(np.float32([0.6, -0.8, 3]))[0], abs=1e-6)


MASKED = """
    import gymnasium as gym
    import numpy as np

    class Own(gym.Env):
        metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
        observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Discrete(4)

        def __init__(self, render_mode=None):
            self.render_mode = render_mode

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.t = 0
            return self.show()

        def show(self):
            self.mask = np.arange(4) != self.t % 4
            return np.float32(self.np_random.uniform(-9, 9, 1)), {"action_mask": self.mask}

        def step(self, action):
            assert self.mask[action]
            self.t += 1
            reward = float(action) * 4**self.t  # so that the return spells out the actions
            observation, info = self.show()
            return observation, reward, self.t == 8, False, info

        def render(self):
            return np.full((4, 4, 3), 30 * self.t, np.uint8)

    gym.register("Own-v0", Own)
"""


@pytest.mark.slow
def test_a_policy_with_memory_and_masks_is_filmed_and_exported(tmp_path, save_module):
    code = save_module("own_env.py", MASKED).parent
    run = small_run("own_env:Own-v0", memory="lstm", memory_size=4, steps=64)
    rlx.train(run, code / "run", quiet=True)
    done = warm("evaluate", "run", "--export", "policy.pt2", "--video", "run.gif", cwd=code)
    assert done.returncode == 0, done.stderr
    assert "action, state = policy(observation, mask, state), from torch.zeros(8)" in done.stdout
    assert Image.open(code / "run.gif").n_frames == 8

    policy, env = torch.export.load(code / "policy.pt2").module(), make_env(run.env)
    for row in read_rows(code / "run/eval.csv"):
        (observation, info), state, total = env.reset(seed=int(row["seed"])), torch.zeros(8), 0
        for _ in range(8):
            given = map(torch.as_tensor, (observation, info["action_mask"]))
            action, state = policy(*given, state)
            observation, reward, _, _, info = env.step(int(action))
            total += reward
        assert total == float(row["return"])


@pytest.mark.slow
def test_an_mp4_has_a_frame_for_each_step(pendulum, tmp_path):
    film(pendulum, tmp_path / "run.mp4")
    with imageio.get_reader(tmp_path / "run.mp4") as video:
        assert video.count_frames() == 200


def test_the_stored_score_is_that_of_acting_one_step_at_a_time(pendulum):
    row, agent = read_rows(pendulum / "eval.csv")[2], rlx.load(pendulum)
    env = make_env(small_run("Pendulum-v1").env)
    observation, total = env.reset(seed=int(row["seed"]))[0], 0
    for _ in range(200):
        observation, reward, *_ = env.step(agent.act(observation))
        total += reward
    assert total == pytest.approx(float(row["return"]), rel=1e-4)


def test_more_episodes_begin_with_the_same_ones(pendulum):
    assert rlx.evaluate(pendulum, 20).returns[:4] == rlx.evaluate(pendulum).returns


def test_short_episodes_are_not_favoured(tmp_path):
    run = small_run(probe("ShortOrLong"), eval=EvalConfig(episodes=40))
    rlx.train(run, tmp_path, quiet=True)
    env, rows = make_env(run.env), read_rows(tmp_path / "eval.csv")
    assert {row["length"] for row in rows} == {"1", "100"}
    assert len(rows) == 40
    for row in rows:
        env.reset(seed=int(row["seed"]))
        assert int(row["length"]) == env.unwrapped.length


def test_an_endless_episode_is_capped_and_reported_as_such(tmp_path):
    run = small_run(probe("Featureless", length=0), eval=EvalConfig(episodes=2, max_steps=50))
    result = rlx.train(run, tmp_path, quiet=True)
    assert (result["eval_return_mean"], result["eval_episodes_capped"]) == (50, 2)
    assert [row["capped"] for row in read_rows(tmp_path / "eval.csv")] == ["True"] * 2


def test_nothing_in_a_strangers_checkpoint_runs(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"format_version": 1, "agent": MakesAFile()}, tmp_path / "checkpoint.pt")
    with pytest.raises(RlxError, match="not an rlx checkpoint"):
        rlx.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_later_format_is_refused(tmp_path):
    torch.save({"format_version": records.FORMAT_VERSION + 1}, tmp_path / "checkpoint.pt")
    with pytest.raises(RlxError, match="Upgrade rlx"):
        rlx.load(tmp_path)


def test_a_folder_that_is_no_run_is_named(tmp_path):
    failed = subprocess.run([RLX_EVALUATE, tmp_path], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "is not a run folder" in failed.stderr
