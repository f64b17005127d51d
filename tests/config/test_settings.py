import re

import pytest

from rlx.config import POEMConfig, RunConfig
from rlx.errors import RlxError

CARTPOLE = {"env": {"id": "CartPole-v1"}}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"steps": True}, "steps=True: This key does not take true or false"),
        ({"steps": 1.5}, "steps=1.5"),
        ({"algorithm": {"lr": True}}, "algorithm.lr=True"),
        ({"algorithm": {"gamma": float("nan")}}, "algorithm.gamma=nan"),
        ({"eval": {"episods": 3}}, "Did you mean 'eval.episodes'?"),
        ({"algorithm": {"learner": POEMConfig().learner, "sigma_min": 1}}, "above sigma_max"),
        ({"algorithm": {"learner": "pathlib.Path"}}, "not an rlx learner"),
    ],
)
def test_a_bad_value_is_named(values, message):
    with pytest.raises(RlxError, match=re.escape(message)):
        RunConfig.parse(CARTPOLE | values)


@pytest.mark.parametrize(
    ("budget", "steps"), [({}, 100_000), ({"steps": 1e6}, 1_000_000), ({"episodes": 5}, None)]
)
def test_the_envs_budget_applies_only_when_none_is_given(budget, steps):
    assert RunConfig.parse(CARTPOLE | budget).steps == steps


def test_a_stored_config_parses_back_to_itself():
    config = RunConfig(**CARTPOLE, algorithm=POEMConfig(delta=0.5, normalize_rewards=True))
    assert RunConfig.parse(config.model_dump()) == config
