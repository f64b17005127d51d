"""The vector-env interface on Gymnasium envs, in this process and in workers."""

from contextlib import ExitStack, closing

import numpy as np
import pytest

from rlx.envs.observations import Observations
from rlx.envs.vector import make_vector_env
from rlx.errors import RlxError, TrainingError
from tests.envs.envs import Masked, own

RAISED = [{"_target_": "gymnasium.wrappers.ClipReward", "min_reward": 0.5}]
SOURCES = ["info", "method", "observation"]


@pytest.fixture
def started():
    with ExitStack() as stack:

        def start(config, *arguments):
            envs = stack.enter_context(closing(make_vector_env(config, *arguments)))
            envs.start(range(config.num_envs))
            return envs

        yield start


def play(envs, steps, seed=0):
    """Random allowed actions. Returns all that the interface shows."""
    rng, shown = np.random.default_rng(seed), []
    for _ in range(steps):
        outputs = rng.normal(size=(envs.num_envs, envs.actions.outputs)).astype(np.float32)
        envs.step(envs.actions.for_envs(outputs, envs.masks))
        shown.append([np.copy(x) for x in (*envs.inputs, envs.starts, envs.masks)])
    return shown, envs.take(), envs.snapshot()


@pytest.mark.parametrize("wrappers", [[], RAISED], ids=["bare", "wrapped"])
def test_endings_time_limits_and_raw_scores(started, wrappers):
    envs = started(own("Plain", num_envs=2, wrappers=wrappers), ["t", "pair"])
    (vectors,), starts = envs.inputs, envs.starts
    drawn, seen = vectors[0, 1], []
    for actions in [[1, 0], [0, 2], [1, 1], [0, 0], [1, 0], [0, 2]]:
        envs.step(actions)
        seen.append([*vectors[:, 0], *starts])
    assert seen[:3] == [[1, 1, 0, 0], [2, 0, 0, 1], [3, 1, 0, 0]]
    assert seen[3:] == [[0, 2, 1, 0], [1, 3, 0, 0], [2, 0, 0, 1]]
    taken = envs.take()
    low = 0.5 * bool(wrappers)
    assert taken.rewards[:, 0].tolist() == [1, low] * 3
    assert np.flatnonzero(taken.ended).tolist() == [3, 6, 11]
    assert np.flatnonzero(taken.truncated).tolist() == [6]  # the last is both, and so terminated
    assert taken.final_inputs[0].tolist() == [[4, drawn]]
    assert [x.tolist() for x in taken.episodes] == [[2, 2, 3], [2, 4, 4], [3, 6, 11]]
    assert taken.env_steps == 12 and not taken.idle.any()
    assert taken.infos["t"][:, 1].tolist() == [1, 2, 1, 2, 3, 4]
    assert taken.infos["pair"][2].tolist() == [[3, -3], [1, -1]]


def test_repeated_actions_count_as_simulator_steps(started):
    envs = started(own("Plain", action_repeat=3))
    envs.step([1])
    envs.step([1])
    taken = envs.take()
    assert (taken.rewards.ravel().tolist(), taken.env_steps) == ([3, 1], 4)


@pytest.mark.parametrize(
    "config",
    [own("Plain", num_envs=5), own("MixedActions"), own("Masked", source="info", num_envs=2)],
    ids=lambda config: config.name,
)
def test_a_restored_env_goes_on_alike(started, config):
    original, resumed = started(config), started(config)
    *_, snapshot = play(original, 7)
    assert not resumed.restore(snapshot, range(9, 9 + config.num_envs), original.inputs).any()
    np.testing.assert_equal([resumed.starts, resumed.masks], [original.starts, original.masks])
    np.testing.assert_equal(play(resumed, 9, 1), play(original, 9, 1))


def test_actions_are_copied_before_their_buffer_is_reused(started):
    config = own("Plain").model_copy(update={"id": "Pendulum-v1"})
    envs, buffer = started(config), np.float32([[[0.5]], [[-1]]])
    for actions in buffer:
        envs.step(actions)
    envs.take()
    buffer.fill(2)
    assert envs.snapshot()[0]["actions"] == [[0.5], [-1]]


def test_an_episode_that_cannot_be_replayed_restarts(started):
    envs = started(own("DrawsGlobally"))
    envs.step([0])
    envs.take()
    assert envs.restore(envs.snapshot(), [3], [envs.inputs[0].copy()]).all()
    assert (envs.inputs[0][0, 0], envs.starts[0]) == (0, 1)


@pytest.mark.parametrize("source", SOURCES)
def test_masks_follow_the_state_and_are_no_features(started, source):
    envs = started(own("Masked", source=source))
    assert envs.observations.vector_size == 2
    assert Observations.from_description(envs.observations.describe()).mask_source == source
    for t in [0, 1, 2, 3, 0, 1]:  # the final state allows nothing, which is no error
        assert envs.masks.tolist() == [[t % 2 == 0, t % 2 == 1, False]]
        envs.step([t % 2])


@pytest.mark.parametrize("source", SOURCES)
def test_a_state_without_an_allowed_action_is_named(started, source):
    envs = started(own("Masked", source=source, dead_at=3, num_envs=2))
    play(envs, 2)
    with pytest.raises(TrainingError, match=r"allows no action at step 6 \(env 0\)"):
        play(envs, 1)


def test_a_policy_stored_without_masks_still_sees_the_mask_as_features(started):
    stored = Observations.of(Masked("observation").observation_space).describe()
    envs = started(own("Masked", source="observation"), (), Observations.from_description(stored))
    assert envs.masks is None and envs.inputs[0][0, :4].tolist() == [1, 0, 0, 0]


def test_a_reward_of_one_number_in_an_array_is_that_number(started):
    for repeat in (1, 2):
        envs = started(own("Faulty", fault="array reward", action_repeat=repeat))
        for _ in range(4 // repeat):
            envs.step([0])
        assert envs.take().episodes.returns.tolist() == [6]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (own("Faulty", fault="short"), r"shape \(1,\), and does not fit .* \(2,\)"),
        (own("Faulty", fault="scalar"), r"shape \(\), and does not fit"),
        (own("Faulty", fault="two rewards"), "A reward must be one number"),
        (own("Faulty", fault="inf"), r"infinite reward at step 2 \(env 0\)"),
        (own("Faulty", fault="nan"), r"infinite final observation at step 4 \(env 0\)"),
        (own("Faulty", fault="old reset"), "an observation and an info dict, unlike the old Gym"),
        (own("Faulty", fault="old step"), "not the old Gym's four"),
        (own("SeedlessReset"), "must take `seed` and `options`"),
        (own("Masked", source="info", action_repeat=2), "would repeat actions that they forbid"),
    ],
)
def test_a_faulty_env_is_named(started, config, message):
    with pytest.raises(RlxError, match=message):
        envs = started(config)
        for _ in range(4):
            envs.step([0])
        envs.take()


def test_a_missing_info_key_is_named(started):
    with pytest.raises(RlxError, match=r"info\['pairs'\].*Did you mean 'pair'"):
        started(own("Plain"), ["pairs"]).step([0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "keys"),
    [(own("Plain", num_envs=5), ["pair"]), (own("Masked", source="method", num_envs=3), [])],
)
def test_workers_change_nothing(started, config, keys):
    alone, shared = (started(config.model_copy(update={"workers": n}), keys) for n in (1, 2))
    np.testing.assert_equal(play(shared, 30), play(alone, 30))
    play(shared, 3)
    assert not shared.restore(alone.snapshot(), range(config.num_envs), alone.inputs).any()
    np.testing.assert_equal(play(shared, 5), play(alone, 5))


@pytest.mark.slow
def test_global_generators_in_workers_follow_the_runs(started):
    envs, rewards = started(own("DrawsGlobally", num_envs=2, workers=2)), []
    for seed in (0, 0, 1):
        np.random.seed(seed)
        rewards.append(play(envs, 3)[1].rewards[:, 1].tolist())
    assert rewards[0] == rewards[1] != rewards[2]


@pytest.mark.slow
def test_envs_in_workers_are_closed(tmp_path):
    make_vector_env(own("SignsOff", folder=str(tmp_path), num_envs=2, workers=2)).close()
    assert len(list(tmp_path.iterdir())) == 2
