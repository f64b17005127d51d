"""Kwargs from environment variables, and passwords in URLs, reach the env and nothing else."""

import os

import pytest

import rlx
from rlx import records, redaction
from rlx.config import EnvConfig
from rlx.errors import RlxError
from rlx.run.folder import plan_run
from tests.probes import small_run
from tests.run.stopping import train
from tests.support import warm

SECRET = "hunter2secret"
URL = f"postgresql://me:{SECRET}@db/x"
ENV = """
    import gymnasium as gym
    from gymnasium.envs.classic_control import CartPoleEnv

    class Own(CartPoleEnv):
        def __init__(self, url, fails=False):
            super().__init__()
            assert url == "postgresql://me:hunter2" + "secret@db/x"
            self.url, self.fails, self.steps = url, fails, 0

        def step(self, action):
            self.steps += 1
            if self.fails and self.steps > 50:
                raise ConnectionError(f"{self.url} refused {self.url.split(':')[2][:-5]}")
            return super().step(action)

    gym.register("Own-v0", Own)
"""


@pytest.fixture(autouse=True)
def own_env(save_module, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return save_module("own_env.py", ENV).parent


def leaks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if SECRET.encode() in path.read_bytes() + bytes(path)]


def run(**kwargs):
    return small_run(EnvConfig(id="own_env:Own-v0", kwargs={"url": URL, **kwargs}))


def test_a_password_from_python_is_not_stored_and_a_later_process_is_told_its_variable(tmp_path):
    result = train(run(), tmp_path / "run")
    assert not leaks(tmp_path / "run")
    assert rlx.evaluate(tmp_path / "run").mean == result["eval_return_mean"]
    del os.environ["RLX_PASSWORD_ME_DB"]
    with pytest.raises(RlxError, match="variable RLX_PASSWORD_ME_DB"):
        rlx.evaluate(tmp_path / "run")


def test_nor_is_it_in_the_recorded_error(tmp_path):
    with pytest.raises(ConnectionError):
        train(run(fails=True), tmp_path / "run")
    assert "me:***@db/x refused" in records.read_result(tmp_path / "run")["error"]
    assert not leaks(tmp_path / "run")


def test_a_new_password_or_one_that_an_old_run_stored_makes_no_other_run(tmp_path):
    train(run(), tmp_path / "run")
    assert plan_run(run(url=URL.replace(SECRET, "rotated")), tmp_path / "run").action == "skip"
    stored = records.read_config(tmp_path / "run")
    stored["env"]["kwargs"]["url"] = URL
    records.write_config(tmp_path / "run", stored)
    train(run().model_copy(update={"steps": 320}), tmp_path / "run")
    assert not leaks(tmp_path / "run")


def test_two_passwords_of_one_user_stay_apart():
    urls = [URL, URL.replace(SECRET, "p@ss:word")]
    hidden = redaction.hide_passwords(urls)
    assert "word" not in str(hidden)
    assert redaction.reveal(hidden) == urls


def test_a_digest_tells_the_values_of_a_variable_apart_unless_it_is_a_credential():
    def hidden(name, value):
        os.environ[name] = str(value)
        return redaction.hide_variables(value, [name])

    assert hidden("API_KEY", "first") == hidden("API_KEY", "second") == "<env:API_KEY>"
    small, large = hidden("SIZE", 4), hidden("SIZE", 8)
    assert redaction.reveal(large) == 8
    with pytest.raises(LookupError, match="SIZE had another value"):
        redaction.reveal(small)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("password", "arguments"),
    [
        ("${oc.env:TOKEN}", ["+env.kwargs.fails=true", "hydra.run.dir=out/run"]),
        (SECRET, ["-m", "+env.kwargs.fails=false,true", "hydra.sweep.dir=out"]),
    ],
    ids=["a variable", "typed, in a sweep"],
)
def test_no_file_or_message_of_a_command_has_it(own_env, password, arguments):
    url = URL.replace(SECRET, password)
    arguments = [*arguments, "env=own_env:Own-v0", f"+env.kwargs.url='{url}'", "recipe=plain"]
    arguments += ["backend=eager", "steps=64", "algorithm.rollout_steps=64", "eval.episodes=1"]
    arguments += ["hydra.launcher.n_jobs=1"]
    variables = os.environ | {"TOKEN": SECRET}
    ended = warm("train", *arguments, cwd=own_env, env=variables, draws=True)
    assert "ConnectionError" in ended.stderr
    assert SECRET not in ended.stdout + ended.stderr
    assert not leaks(own_env / "out")
