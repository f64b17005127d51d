import copy

import gymnasium as gym
import numpy as np
import pytest
import torch

import rlx
from rlx.config import EnvConfig
from rlx.envs.make import find_spec
from rlx.errors import Interrupted, RlxError, TrainingError
from rlx.evaluation import evaluate
from rlx.evolution.fitness import Draw
from tests.envs.envs import own
from tests.evolution.support import BOTH_MODIFICATIONS, CARTPOLE, LAKE, own_env, small_run, wrapped
from tests.support import read_rows
from tests.tensor_envs.envs import TensorWalk, walk


def train(folder, *arguments, observer=None, **settings):
    return rlx.train(small_run(*arguments, **settings), folder, quiet=True, observer=observer)


def logs(folder):
    progress = [row | {"seconds": None} for row in read_rows(folder / "progress.csv")]
    return progress, read_rows(folder / "episodes.csv"), read_rows(folder / "eval.csv")


def test_the_network_has_300_weights_on_frozen_lake(learner_on):
    assert learner_on(LAKE).population.shape == (10, 300)


@pytest.mark.parametrize(
    "env", [LAKE, CARTPOLE, CARTPOLE | {"simulator": "tensor"}], ids=["drawn", "stepped", "tensor"]
)
def test_resumed_and_extended_runs_equal_a_straight_one(tmp_path, env):
    settings = BOTH_MODIFICATIONS | {"generations": 6, "episodes": 5}
    straight = train(tmp_path / "straight", env, **settings)
    with pytest.raises(Interrupted):
        train(tmp_path / "resumed", env, observer=lambda row, _: row["generation"] == 2, **settings)
    train(tmp_path / "extended", env, **settings | {"generations": 3})
    for name in ("resumed", "extended"):
        result = train(tmp_path / name, env, **settings)
        differing = {key for key in straight | result if result[key] != straight.get(key)}
        assert differing <= {"train_seconds", "git_commit", "history"}
        assert logs(tmp_path / name) == logs(tmp_path / "straight")


@pytest.mark.parametrize(
    ("key", "column", "budget"), [("steps", "env_steps", 2000), ("episodes", "episodes", 50)]
)
def test_a_top_level_budget_also_ends_the_run(tmp_path, key, column, budget):
    train(tmp_path, CARTPOLE, {key: budget}, generations=100)
    *_, before, last = (int(row[column]) for row in read_rows(tmp_path / "progress.csv"))
    assert before < budget <= last


def test_a_generations_record(learner_on):
    learner = learner_on(
        LAKE, episodes=50, log_all_episodes=True, density=0.4, **BOTH_MODIFICATIONS
    )
    for generation in (1, 2, 3):
        population = learner.population
        row, episodes = learner.iterate()
        scores, lookahead = episodes.returns.reshape(2, 10, 50).mean(axis=2)
        assert (row["top_score"], row["mean_score"]) == (scores.max(), scores.mean())
        assert (row["generation"], row["live_connections"]) == (generation, 120)
        assert (population[scores == scores.max()] == learner.population[0]).all(axis=1).any()
        assert row["champion_return"] == learner.summary()["exact_return"]
        assert learner.episodes == 1000 * generation
        assert episodes.env_steps[-1] == learner.env_steps
        assert np.array_equal(np.diff(episodes.env_steps), episodes.lengths[1:])
        if generation == 1:
            assert row["lookaheads_accepted"] == (lookahead.mean() >= scores.mean())


def test_a_table_drawn_run_logs_the_top_individuals_episodes(learner_on):
    learner = learner_on(LAKE, population=50, episodes=40)
    row, episodes = learner.iterate()
    assert len(episodes.returns) == 40 and learner.episodes == 2000
    assert episodes.returns.mean() == row["top_score"] > row["return_mean"]


def test_the_mutation_scale_decays_to_its_floor(learner_on):
    learner = learner_on(LAKE, mutation_scale=1, mutation_decay=0.5, mutation_floor=0.2)
    assert [learner.iterate()[0]["mutation_scale"] for _ in range(5)] == [1, 0.5, 0.25, 0.2, 0.2]


def test_elites_are_scored_again_on_new_episodes(learner_on):
    learner = learner_on(
        LAKE, episodes=30, mutation_scale=0, log_all_episodes=True, shared_seeds=True
    )
    learner.population[:] = learner.population[0]
    first, second = (learner.iterate()[1].lengths[:30] for _ in range(2))
    assert not np.array_equal(first, second)


def test_the_final_champion_is_the_best_elite_and_not_the_luckiest(learner_on, tmp_path):
    learner = learner_on(LAKE, population=100, episodes=1, final_episodes=20_000)
    learner.iterate()
    exact = [learner.fitness.expected_return(elite, None) for elite in learner.population[:20]]
    assert exact[0] < max(exact) - 0.02
    state = copy.deepcopy(learner.state_dict())
    learner.finish(tmp_path)
    assert learner.summary()["exact_return"] == pytest.approx(max(exact), abs=0.005)
    assert all(np.array_equal(value, state[key]) for key, value in learner.state_dict().items())
    assert (tmp_path / "policy.png").read_bytes().startswith(b"\x89PNG")


def test_the_stored_agent_takes_the_allowed_actions_that_were_scored(learner_on):
    learner = learner_on({"id": "Taxi-v4"}, bias=True, activation="relu")
    agent, masks = learner.agent(), list(map(gym.make("Taxi-v4").unwrapped.action_mask, range(500)))
    scored = learner.fitness.policies(learner.population)[0].tolist()
    inputs, memory = agent.observations.encode(range(500)), agent.initial_state(500)
    assert agent.act_batch(inputs, np.array(masks, bool), memory)[0] == scored
    assert all(mask[action] for mask, action in zip(masks, scored, strict=True))


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (own("MixedActions"), {"bias": True}),
        (own("Masked", source="observation", num_envs=4), {"hidden": []}),
        (own("Masked", source="method"), {"activation": "relu"}),
        (EnvConfig(id="Pendulum-v1", max_episode_steps=9), {"bias": True}),
        (EnvConfig(id="Pendulum-v1", max_episode_steps=9, simulator="tensor"), {}),
        (EnvConfig(id="CartPole-v1", max_episode_steps=12, simulator="tensor"), {"bias": True}),
        (walk(noisy=True, dead_at=4).model_copy(update={"max_episode_steps": 3}), {}),
        (walk(noisy=True).model_copy(update={"max_episode_steps": 60}), {"bias": True}),
        (walk(noisy=True).model_copy(update={"action_repeat": 3}), {}),
    ],
)
def test_a_population_scores_what_its_agents_do_in_evaluation(learner_on, env, settings):
    learner = learner_on(env, population=5, **settings)
    played = learner.fitness.play(learner.population, Draw(0, "test", 0, 2, shared=False))
    seeds = Draw(0, "test", 0, 2, shared=False).seeds(5).tolist()
    for own_seeds, returns, lengths in zip(seeds, played.returns, played.lengths, strict=True):
        outcomes = evaluate(learner.agent(), env, own_seeds, 99)
        assert [outcome.total for outcome in outcomes] == pytest.approx(returns, 1e-4, 1e-4)
        assert [outcome.length for outcome in outcomes] == lengths.tolist()
        learner.population = np.roll(learner.population, -1, 0)
    if "Masked" in env.id:
        assert (played.returns == 4).all()  # it pays for allowed actions only


@pytest.mark.slow
def test_compiled_episodes_are_the_eager_ones(learner_on):
    env = {"id": "Pendulum-v1", "simulator": "tensor", "max_episode_steps": 20}
    eager, compiled = (learner_on(env, {"backend": x}, bias=True) for x in ("eager", "compiled"))
    assert (eager.backend, compiled.backend) == ("eager", "compiled")
    np.testing.assert_allclose(compiled.iterate()[1].returns, eager.iterate()[1].returns, 1e-3)


def test_a_tensor_env_is_capped_and_its_nan_named(learner_on, monkeypatch):
    env = walk(dead_at=99)  # whose masks forbid the action that ends it
    monkeypatch.setattr(find_spec(env.id), "max_episode_steps", None)
    learner = learner_on(env, max_steps=60)
    row, episodes = learner.iterate()
    assert set(episodes.lengths) == {60} and row["episodes_capped"] == 20
    monkeypatch.setattr(TensorWalk, "transition", lambda _, x, a, n: (x, a / 0, a == 2))
    with pytest.raises(TrainingError, match="infinite reward with the seed"):
        learner.iterate()


def test_a_population_that_was_bred_without_masks_goes_on_without(learner_on):
    learner = learner_on(own("Masked", source="observation"), hidden=[])
    state = learner.state_dict() | {"population": torch.ones(10, 5 * 3)}  # it saw the mask
    del state["mask_source"]
    learner.load_state_dict(state)
    assert learner.iterate()[0]["return_mean"] == 2  # always the first action
    assert learner.state_dict()["mask_source"] is None


def test_an_env_with_one_simulator_a_process_is_played_one_at_a_time(learner_on):
    assert learner_on(own("Singleton")).iterate()[0]["return_mean"] == 20


def test_fitness_is_wrapped_while_returns_and_steps_are_the_simulators(learner_on):
    env = wrapped(own_env("Probe"), "Negated") | {"max_episode_steps": 12, "action_repeat": 4}
    learner = learner_on(env)
    row, episodes = learner.iterate()
    assert (row["top_score"], row["return_mean"], row["champion_return"]) == (-12, 12, 12)
    assert episodes.returns.tolist() == episodes.lengths.tolist() == [12] * 20
    assert learner.env_steps == 240


def test_a_lost_life_does_not_end_the_game(learner_on):
    _, episodes = learner_on(
        wrapped(own_env("Probe"), "TwoLives") | {"max_episode_steps": 5}
    ).iterate()
    assert episodes.returns.tolist() == [5] * 20


@pytest.mark.parametrize(
    "env", [own_env("Probe"), {"id": "CliffWalking-v1"}], ids=["stepped", "drawn"]
)
def test_an_env_without_a_time_limit_is_capped_and_reported(learner_on, caplog, env):
    learner = learner_on(env, max_steps=11)
    row, episodes = learner.iterate()
    assert set(episodes.lengths) == {11}
    assert row["episodes_capped"] == learner.summary()["episodes_capped"] == 20
    assert "algorithm.max_steps=11" in caplog.text


def test_the_cap_leaves_an_envs_own_time_limit_alone(learner_on):
    row, episodes = learner_on(own_env("Probe") | {"max_episode_steps": 9}, max_steps=4).iterate()
    assert set(episodes.lengths) == {9} and row["episodes_capped"] == 0


@pytest.mark.parametrize("source", ["reward", "observation", "final observation"])
def test_a_nan_from_the_env_is_named(learner_on, source):
    with pytest.raises(TrainingError, match=f"infinite {source} at step 3 .* after 0 generations"):
        learner_on(own_env("Probe", fault=source)).iterate()


def test_an_individuals_episodes_do_not_depend_on_the_others(learner_on):
    learner = learner_on({"id": "Pendulum-v1", "max_episode_steps": 5}, population=150, bias=True)
    draw = Draw(0, "test", 0, 2, shared=True)
    together = learner.fitness.play(learner.population, draw).returns
    for row in (0, 77, 149):
        alone = learner.fitness.play(learner.population[[row]], draw).returns
        assert np.array_equal(alone[0], together[row])


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ({"id": "CarRacing-v3"}, {}, "CarRacing-v3 gives images"),
        (CARTPOLE | {"simulator": "vector"}, {}, "seeds each episode"),
        (LAKE, {"population": 10**11}, "GiB of memory"),
        (LAKE, {"episodes": 10**12}, "GiB of memory"),
        (LAKE, {"population": 2, "elite_fraction": 0.9}, "no room for children"),
        (LAKE, {"population": 1}, "algorithm.population=1"),
    ],
)
def test_what_cannot_train_is_refused(learner_on, env, settings, message):
    with pytest.raises(RlxError, match=message):
        learner_on(env, **settings)
