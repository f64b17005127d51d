import json
import sys
from contextlib import closing

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from rlx.config import EnvConfig
from rlx.envs import global_generators
from rlx.envs.actions import Actions
from rlx.envs.make import check_env, make_env
from rlx.envs.observations import Observations
from rlx.envs.vector import make_vector_env
from rlx.errors import RlxError
from rlx.evaluation import evaluate
from tests.envs.envs import PRICES, own
from tests.probes import learner_for, small_run


def test_training_envs_are_built_without_a_render_mode():
    config = EnvConfig(id="LunarLander-v3", kwargs={"render_mode": "rgb_array"})
    assert make_env(config).render_mode is None
    assert make_env(config, render=True).render_mode == "rgb_array"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"id": "CartPol-v1"}, "Did you mean 'CartPole-v1'"),
        ({"id": "highway-fast-v0"}, "`module:id`: my_module:highway-fast-v0"),
        ({"id": "no_such_module:Env-v0"}, "cannot import 'no_such_module'"),
        ({"kwargs": {"size": 3}}, "unexpected keyword argument 'size'"),
        ({"wrappers": [{"_target_": "builtins.print"}]}, "not a subclass of gymnasium.Wrapper"),
        ({"wrappers": [{"_target_": "gymnasium.wrappers.TimeLimit"}]}, "max_episode_steps"),
    ],
)
def test_what_cannot_be_built_is_named(settings, message):
    with pytest.raises(RlxError, match=message):
        make_env(EnvConfig(**{"id": "CartPole-v1", **settings}))


def test_without_box2d_the_commands_that_build_it_are_given(monkeypatch):
    for name in [name for name in sys.modules if "box2d" in name or name == "rlx.envs.fuel"]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "Box2D", None)
    commands = r"(?s)pip install swig setuptools\n.*PATH=.*--no-build-isolation .gymnasium\[box2d"
    for settings in [
        {"id": "LunarLander-v3"},
        {"id": "rlx/LunarLanderFuel-v0", "kwargs": {"fuel": 1}},
    ]:
        with pytest.raises(RlxError, match=commands):
            make_env(EnvConfig(**settings))


def by_name(name, **arguments):
    module = "tests.envs.envs" if name == "Centred" else "gymnasium.wrappers"
    return [{"_target_": f"{module}.{name}", **arguments}]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (own("Plain", wrappers=by_name("NormalizeObservation")), "normalize_observations"),
        (own("OwnNormalizeObservation"), "NormalizeObservation gives depends on earlier"),
        (own("OwnCentred", wrappers=by_name("FlattenObservation")), "Centred gives"),
        (own("Masked", source="method", wrappers=by_name("Centred")), "Centred gives"),
        (own("OwnNormalizeReward"), "normalize_rewards"),
    ],
)
def test_statistics_that_evaluation_would_lack_are_refused(config, message):
    with pytest.raises(RlxError, match=message):
        check_env(config)


@pytest.mark.parametrize(
    "config",
    [
        own("Plain", wrappers=by_name("Centred", noise=True)),
        own("Plain", wrappers=by_name("NormalizeReward") + by_name("FlattenObservation")),
        own("Curriculum", wrappers=by_name("FlattenObservation")),
    ],
)
def test_noise_and_curricula_are_no_statistics(config):
    before = global_generators.digest()
    assert check_env(config)[0].vector_size == 2
    assert global_generators.digest() == before


@pytest.mark.parametrize("kind", [tuple, list])
def test_an_env_gets_the_tuples_that_it_needs_also_from_a_stored_config(kind):
    config = own("Shaped", goal=kind([1, 2]), config={"shape": kind([8, 6]), "names": ["x"]})
    env = make_env(EnvConfig.parse(json.loads(config.model_dump_json()))).unwrapped
    assert (env.goal, env.shape, env.names) == ((1, 2), (4, 8, 6), ["x", "z"])


def test_an_object_reaches_an_env_by_name():
    with pytest.raises(RlxError, match=r"A ndarray cannot be stored .*_object_: module\.name"):
        EnvConfig.parse({"id": "Any-v0", "kwargs": {"table": PRICES}})
    env = make_env(own("Shaped", table={"_object_": "tests.envs.envs.PRICES"}, goal=[1, 2]))
    assert (env.unwrapped.table.tolist(), env.unwrapped.goal) == ([0, 1, 2], (1, 2))


@pytest.mark.slow
def test_clipped_rewards_and_lost_lives_do_not_change_the_reported_game():
    plain = EnvConfig(id="ale_py:Alien-v0", kwargs={"obs_type": "ram"})
    wrappers = [
        {"_target_": "rlx.envs.wrappers.EndOnLifeLoss"},
        {"_target_": "gymnasium.wrappers.ClipReward", "min_reward": -1, "max_reward": 1},
    ]
    wrapped = plain.model_copy(update={"wrappers": wrappers})
    with closing(make_vector_env(wrapped)) as envs:
        envs.start([0])
        for action in np.random.default_rng(0).integers(18, size=1500).tolist():
            envs.step([action])
        taken = envs.take()
    length = taken.episodes.lengths[0]
    assert taken.ended[:length].sum() == 3  # lives
    assert taken.rewards.max() == 1
    assert taken.episodes.returns[0] >= 10 * taken.rewards[:length].sum() > 0

    agent = learner_for(small_run(wrapped)).agent()
    assert evaluate(agent, wrapped, [7], 10_000) == evaluate(agent, plain, [7], 10_000)


@given(st.floats(width=32), st.floats(-1e30, 1e30), st.floats(1e-3, 1e30) | st.just(np.inf))
def test_any_output_becomes_an_action_inside_the_bounds(output, low, width):
    space = spaces.Box(low, low + width, (1,), np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        (action,) = Actions.of(space).decode(np.float32([[output]]))
    assert space.contains(action)


@pytest.mark.parametrize(
    ("shape", "at", "encoded_shape", "encoded_at"),
    [
        ((40, 50), (3, 4), (40, 50, 1), (3, 4, 0)),
        ((40, 50, 3), (3, 4, 2), (40, 50, 3), (3, 4, 2)),
        ((4, 40, 50), (2, 3, 4), (40, 50, 4), (3, 4, 2)),
        ((2, 40, 50, 3), (1, 3, 4, 2), (40, 50, 6), (3, 4, 5)),
        ((2, 3, 40, 50), (1, 2, 3, 4), (40, 50, 6), (3, 4, 5)),
    ],
)
def test_a_pixel_lands_channels_last(shape, at, encoded_shape, encoded_at):
    image = np.zeros(shape, np.uint8)
    image[at] = 9
    _, (encoded,) = Observations.of(spaces.Box(0, 255, shape, np.uint8)).encode([image])
    assert (encoded.shape, encoded[encoded_at]) == (encoded_shape, 9)


def test_offsets_are_honoured_in_one_hot_features():
    space = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 2], start=[5, 0])])
    (vectors,) = Observations.of(space).encode([(-1, [6, 0])])
    assert vectors.tolist() == [[1, 0, 0, 0, 1, 1, 0]]


@pytest.mark.parametrize(("cores", "workers"), [(1, 1), (3, 3), (64, 8)])
def test_auto_workers_follow_the_cores(monkeypatch, cores, workers):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    assert EnvConfig.parse({"id": "BipedalWalker-v3", "workers": "auto"}).workers == workers


def narrowed(env_id, low, high):
    wrapper = {"_target_": "rlx.envs.wrappers.NarrowActions", "low": low, "high": high}
    return EnvConfig(id=env_id, wrappers=[wrapper])


def test_narrowed_actions_reach_the_env_in_its_own_units():
    env = make_env(narrowed("Pendulum-v1", [0.5], [1]))
    decoded = Actions.of(env.action_space).decode(np.float32([[-3], [0], [1]]))
    assert decoded.ravel().tolist() == [0.5, 0.75, 1]
    env.reset(seed=0)
    for asked, applied in [(-2, 0.5), (0.75, 0.75), (2, 1)]:
        env.step(np.float32([asked]))
        assert env.unwrapped.last_u == applied


@pytest.mark.parametrize(
    ("env_id", "low", "high", "message"),
    [
        ("CartPole-v1", [0], [1], "needs a Box of actions"),
        ("Pendulum-v1", [0], [3], "must both be actions in"),
        ("Pendulum-v1", [0, 0], [1, 1], "must both be actions in"),
        ("Pendulum-v1", [1], [0], "less than or equal to high"),
    ],
)
def test_bounds_that_are_no_part_of_the_action_space_are_refused(env_id, low, high, message):
    with pytest.raises(RlxError, match=message):
        make_env(narrowed(env_id, low, high))
