"""Runs of different code are never reused or resumed unawares."""

import importlib
import sys
import types

import gymnasium as gym
import pandas as pd
import pytest
from gymnasium.envs.registration import EnvSpec

import rlx
from rlx import records
from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.errors import RlxError
from rlx.fingerprint import fingerprint
from rlx.identity import Identity
from rlx.run.folder import code_of, plan_run, record_failure
from tests.probes import small_run
from tests.run.stopping import stop_at, train

ENV = """
    import gymnasium as gym
    import numpy as np
    from own_rules.pay import REWARD

    class Own(gym.Env):
        observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return np.ones(1, np.float32), {}

        def step(self, action):
            return np.ones(1, np.float32), REWARD, True, False, {}

    gym.register("Own-v0", Own)
"""
VARIANT = """
    from rlx.config import PPOConfig
    from rlx.policy_gradient.ppo import PPO

    class MineConfig(PPOConfig):
        slope: float = 0.3

    class Mine(PPO):
        Config = MineConfig
"""


def run(**settings):
    return small_run("own_env:Own-v0", **{"steps": 128, **settings})


@pytest.fixture
def pay(save_module):
    save_module("own_env.py", ENV)
    save_module("own_rules/__init__.py", "")
    save_module("own_rules/pay.py", "REWARD = 1.0")
    return lambda source: save_module("own_rules/pay.py", source)


@pytest.mark.parametrize("first", [train, lambda *run: stop_at(0.5, *run)])
def test_an_edit_to_an_imported_file_is_refused_by_name_or_redone(tmp_path, pay, first):
    first(run(), tmp_path)
    pay("REWARD = 2.0")
    with pytest.raises(RlxError, match=r"own_rules/pay\.py changed(?s:.*)changed_code=redo"):
        train(run(), tmp_path)
    result = train(run(changed_code="redo"), tmp_path)
    assert (result["eval_return_mean"], result["history"]) == (2, [])
    assert result["weights_sha256"] == train(run(), tmp_path / "fresh")["weights_sha256"]
    assert records.read_config(tmp_path)["changed_code"] == "refuse"
    assert plan_run(run(changed_code="redo"), tmp_path).action == "skip"


def test_the_old_result_stays_until_its_redoing_ends(tmp_path, pay):
    before = train(run(), tmp_path)
    pay("REWARD = 2.0")
    stop_at(0.5, run(changed_code="redo"), tmp_path)
    assert records.read_result(tmp_path) == before
    assert train(run(changed_code="redo"), tmp_path)["eval_return_mean"] == 2


def test_an_accepted_edit_is_recorded_and_trains_nothing(tmp_path, pay):
    before = train(run(), tmp_path)
    pay("REWARD = 2.0")
    after = train(run(changed_code="accept"), tmp_path)
    assert after["eval_return_mean"] == 1
    assert after["code"] == code_of(run()) != before["code"]
    event = {"event": "code_accepted", "env_steps": 128, "files": ["own_rules/pay.py"]}
    assert after["history"] == [event]
    assert train(run(), tmp_path) == after


def test_comments_docstrings_and_layout_are_no_edit(tmp_path, pay):
    before = train(run(), tmp_path)
    pay('"""Why."""\n\nREWARD = (1.00)  # one\nif __name__ == "__main__":\n    print(REWARD)')
    assert train(run(), tmp_path) == before


def test_the_code_is_known_even_if_the_result_is_torn(tmp_path, pay):
    stop_at(0.5, run(), tmp_path)
    (tmp_path / "result.json").write_text("{")
    pay("REWARD = 2.0")
    with pytest.raises(RlxError, match=r"pay\.py changed"):
        train(run(), tmp_path)


def test_a_run_that_failed_before_any_update_starts_again_with_the_fix(tmp_path, pay):
    pay("REWARD = float('nan')")
    with pytest.raises(RlxError, match="NaN"):
        train(run(), tmp_path)
    pay("REWARD = 2.0")
    assert train(run(), tmp_path)["code"] == code_of(run())


def test_a_run_that_died_unheard_has_its_code_recorded(tmp_path, pay):
    for reward in (1.0, 2.0):
        pay(f"REWARD = {reward}")
        record_failure(run(), tmp_path, "Killed.")
        assert Identity.read(tmp_path).code == code_of(run())
    assert train(run(), tmp_path)["status"] == "finished"


def test_evaluating_on_an_edited_env_names_the_file(tmp_path, pay, caplog):
    train(run(), tmp_path)
    pay("REWARD = 2.0")
    assert rlx.evaluate(tmp_path).mean == 2
    assert "own_rules/pay.py changed" in caplog.text


def test_a_run_without_a_fingerprint_goes_on_and_its_code_stays_unknown(tmp_path, pay):
    stop_at(0.5, run(), tmp_path)
    result, newer = records.read_result(tmp_path), {"code", "history", "given", "defaults"}
    records.write_result(tmp_path, {key: result[key] for key in result.keys() - newer})
    pay("REWARD = 2.0")
    assert train(run(), tmp_path)["env_steps"] == 128
    assert not Identity.read(tmp_path).code_is_known


def test_redoing_takes_a_variants_edited_default(tmp_path, save_module):
    def variant(source, **settings):
        save_module("own_variant.py", source)
        module = importlib.import_module("own_variant")
        return small_run("CartPole-v1", module.MineConfig, learner=module.Mine, **settings)

    train(variant(VARIANT), tmp_path)
    with pytest.raises(RlxError, match=r"own_variant\.py changed"):
        train(variant(VARIANT.replace("0.3", "0.5")), tmp_path)
    train(variant(VARIANT.replace("0.3", "0.5"), changed_code="redo"), tmp_path)
    assert records.read_config(tmp_path)["algorithm"]["slope"] == 0.5


def test_wrappers_count_and_installed_packages_do_not(save_module):
    save_module("own_wrap.py", "import numpy, json, rlx\nfrom own_more import x")
    save_module("own_more.py", "x = 1")
    wrappers = [{"_target_": "own_wrap.Wrap"}, {"_target_": "gymnasium.wrappers.ClipAction"}]
    config = RunConfig(env=EnvConfig(id="Pendulum-v1", wrappers=wrappers))
    assert list(code_of(config)) == ["own_more.py", "own_wrap.py"]
    assert code_of(small_run("CartPole-v1")) == {}


def test_so_does_the_users_model(save_module):
    save_module("own_model.py", "class Encoder: pass")
    assert list(code_of(small_run("CartPole-v1", encoder="own_model.Encoder"))) == ["own_model.py"]


def test_a_process_records_the_code_that_it_imported(pay, tmp_path):
    before = code_of(run())
    (tmp_path / "code/own_rules/pay.py").write_text("REWARD = 2.0")
    assert code_of(run()) == before
    importlib.reload(sys.modules["own_rules.pay"])
    assert code_of(run()) != before


def test_so_too_for_a_wrapper_that_training_imported(save_module, tmp_path):
    path = save_module("own_wrap.py", "import gymnasium\nclass Wrap(gymnasium.Wrapper): pass")
    config = small_run(EnvConfig(id="CartPole-v1", wrappers=[{"_target_": "own_wrap.Wrap"}]))
    before = train(config, tmp_path / "run")["code"]
    path.write_text("x = 1")
    assert code_of(config) == before


def test_what_a_script_registers_an_env_with_counts(pay, monkeypatch):
    def of(prices):
        spec = EnvSpec("Own-v1", "own_env:Own", kwargs={"data": pd.DataFrame({"price": prices})})
        monkeypatch.setitem(gym.registry, spec.id, spec)
        return code_of(small_run(spec.id))

    assert of([1, 2]) == of([1, 2]) != of([1, 3])


SCRIPT = """
SLOPE = 0.3
calls = []

def helper(x):
    return x * SLOPE

class Mine:
    def loss(self, x):
        calls.append(x)
        return helper(x) + 1
"""


@pytest.mark.parametrize(
    ("script", "is_same"),
    [
        (
            "# Note\n" + SCRIPT.replace("        calls.", '        "Why."\n        calls.'),
            True,
        ),
        (SCRIPT + "SEEDS = range(20)\nMine().loss(1)", True),
        (SCRIPT.replace("+ 1", "- 1"), False),
        (SCRIPT.replace("x * SLOPE", "x / SLOPE"), False),
        (SCRIPT.replace("0.3", "0.4"), False),
    ],
    ids=["comments", "other lines", "method", "helper", "constant"],
)
def test_in_a_script_or_notebook_only_what_the_class_uses_counts(monkeypatch, script, is_same):
    def of(source):
        monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
        exec(source, vars(main))
        return fingerprint(["__main__.Mine"], "CartPole-v1")

    assert (of(script) == of(SCRIPT)) == is_same


class WithASetting(PPOConfig):
    slope: float = 0.3


class WithAName(PPOConfig):
    name: str = "mine"


@pytest.mark.parametrize("config", [WithASetting, WithAName])
def test_a_variants_config_without_its_learner_is_refused(config):
    with pytest.raises(RlxError, match=rf"{config.__name__}\(learner="):
        small_run("CartPole-v1", config)
