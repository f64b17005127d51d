"""Gymnasium's vector envs behind the interface, against the same envs stepped one by one."""

from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from rlx.config import EnvConfig
from rlx.envs.make import make_env
from rlx.envs.vector import make_vector_env
from rlx.errors import RlxError
from tests.envs.envs import Masked, MixedActions, Plain

KINDS = {
    "plain": Plain,
    "mixed": MixedActions,
    **{source: partial(Masked, source) for source in ("info", "method", "observation")},
}


@pytest.fixture
def register(monkeypatch):
    def register(kind, mode, keeps_time=True, has_single=True):
        def batch(num_envs, max_episode_steps):
            limit = max_episode_steps if keeps_time else 99
            makers = [lambda: gym.wrappers.TimeLimit(kind(), limit)] * num_envs
            return gym.vector.SyncVectorEnv(makers, autoreset_mode=mode)

        single = kind if has_single else None
        spec = gym.envs.registration.EnvSpec("Batch-v0", single, vector_entry_point=batch)
        monkeypatch.setitem(gym.registry, spec.id, spec)
        return EnvConfig(id=spec.id, simulator="vector", num_envs=3, max_episode_steps=4)

    return register


def transitions(config, keys=(), steps=24):
    """Each env's own, under a policy of the step in the episode, without the idle steps."""
    rng, rows, episodes = np.random.default_rng(0), [[] for _ in range(3)], [[] for _ in range(3)]
    with closing(make_vector_env(config, keys)) as envs:
        envs.start([5, 6, 7])
        table = rng.normal(size=(5, 3, envs.actions.outputs)).astype(np.float32)
        for _ in range(steps):
            t = envs.inputs[0][:, 0].astype(int)
            shown = t, envs.starts.copy(), [0] * 3 if envs.masks is None else envs.masks.copy()
            envs.step(envs.actions.for_envs(table[t, range(3)], envs.masks))
            taken = envs.take()
            finals = np.zeros(3)
            finals[taken.truncated[0]] = taken.final_inputs[0][:, 0]
            columns = (*shown, finals, *(x[0] for x in (*taken[1:3], *taken.infos.values())))
            for env in np.flatnonzero(~taken.idle[0]):
                rows[env].append([column[env] for column in columns])
            for total, length, env in zip(*taken.episodes, strict=True):
                episodes[env].append((length, total * (envs.actions.outputs == 3)))
            assert taken.ended[taken.idle].all() and not taken.rewards[taken.idle].any()
        assert envs.env_steps == sum(map(len, rows))
    return [own[:12] for own in rows], [own[:3] for own in episodes]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", KINDS)
def test_every_autoreset_mode_gives_the_single_envs_transitions(register, kind, mode):
    config, keys = register(KINDS[kind], mode), ["t"] * (kind == "plain")
    single = config.model_copy(update={"simulator": "gymnasium"})
    np.testing.assert_equal(transitions(config, keys), transitions(single, keys))


def test_a_time_limit_that_the_vector_env_ignores_is_kept_or_named(register):
    kept = register(MixedActions, AutoresetMode.DISABLED, keeps_time=False)
    assert {length for own in transitions(kept)[1] for length, _ in own} == {4}
    with pytest.raises(RlxError, match="past its time limit of 4 steps"):
        transitions(register(MixedActions, AutoresetMode.NEXT_STEP, keeps_time=False))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_an_id_with_only_a_vector_env_also_has_a_single_one(register, mode):
    config = register(KINDS["info"], mode, has_single=False)
    single = config.model_copy(update={"simulator": "gymnasium"})
    np.testing.assert_equal(transitions(single), transitions(config))
    env = make_env(single)
    assert env.reset(seed=1)[0][1] == env.reset(seed=1)[0][1] != env.reset(seed=2)[0][1]


def test_seeds_decide_and_a_resume_restarts_every_env():
    with closing(
        make_vector_env(EnvConfig(id="CartPole-v1", simulator="vector", num_envs=2))
    ) as envs:
        envs.start([1, 2])
        first = envs.inputs[0].copy()
        envs.step([0, 1])
        envs.take()
        assert envs.restore(envs.snapshot(), [1, 2], envs.inputs).all()
        assert (envs.inputs[0] == first).all() and envs.starts.all()
        envs.start([3, 4])
        assert (envs.inputs[0] != first).all()


def test_statistics_that_only_the_vector_env_has_are_refused(register):
    config, spec = register(Plain, AutoresetMode.NEXT_STEP), gym.spec("Batch-v0")
    bare = spec.vector_entry_point
    spec.vector_entry_point = lambda **x: gym.wrappers.vector.NormalizeObservation(bare(**x))
    with pytest.raises(RlxError, match="normalize_observations"):
        transitions(config)


def test_an_id_without_a_vector_env_is_named():
    with pytest.raises(RlxError, match="without a `vector_entry_point`"):
        make_vector_env(EnvConfig(id="Pendulum-v1", simulator="vector"))


def test_one_pool_steps_all_envs_within_their_time_limit():
    pytest.importorskip("envpool")
    config = EnvConfig(id="CartPole-v1", simulator="envpool", num_envs=3, max_episode_steps=12)

    def play(workers):
        with closing(make_vector_env(config.model_copy(update={"workers": workers}))) as envs:
            envs.start([1, 2, 3])
            for step in range(24):
                envs.step([step % 2, 1, step % 2])  # the second falls before the limit
                assert (np.abs(envs.inputs[0]).max(1) <= 0.05)[envs.starts == 1].all()
            return envs.take()

    taken = play(1)
    np.testing.assert_equal(play(2), taken)
    assert np.argwhere(taken.truncated).tolist() == [[11, 0], [11, 2], [23, 0], [23, 2]]
    assert taken.ended[:, 1].sum() == 2 and (taken.rewards == 1).all() and not taken.idle.any()
    assert taken.episodes.returns.tolist() == taken.episodes.lengths.tolist()
