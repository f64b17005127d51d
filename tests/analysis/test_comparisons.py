from pathlib import Path

import numpy as np
import pytest

from rlx.analysis import stats
from rlx.analysis.comparisons import compare
from rlx.analysis.groups import group_runs
from rlx.analysis.loading import load
from rlx.analysis.runs import Run
from rlx.analysis.verdicts import verdicts
from rlx.errors import RlxError

LOW, HIGH = [1, 2, 3], [11, 12, 13]


def groups_in(*paths):
    return group_runs(load(paths).runs)[0]


def pairs(sweep, baseline=None):
    return [(c.baseline.label, c.group.label) for c in compare(groups_in(sweep), baseline)]


def verdict_lines(*paths, **options):
    groups = groups_in(*paths)
    return list(map(str, verdicts(groups, compare(groups, **options))))


def test_false_positives_are_one_in_twenty_by_seed_and_rife_by_episode(monkeypatch):
    # The verdict does not use these two, and they take most of the time.
    monkeypatch.setattr(stats, "bootstrap_interval", lambda *samples, statistic: None)
    monkeypatch.setattr(stats, "seeds_needed", lambda *samples: None)
    rng = np.random.default_rng(0)

    def significant(unit):
        runs = [
            Run(Path(), name, "env", str(seed), returns.mean(), returns)
            for name in ("ppo", "poem")
            for seed in range(10)
            for returns in [rng.normal(rng.normal(200, 50), 10, size=15)]
        ]
        (comparison,) = compare(group_runs(runs)[0], unit=unit)
        return comparison.outcome in ("better", "worse")

    assert np.mean([significant("seed") for _ in range(1000)]) == pytest.approx(0.05, abs=0.015)
    assert np.mean([significant("episode") for _ in range(100)]) > 0.4


def test_t_is_negative_when_the_algorithm_is_better(sweep, write_runs):
    write_runs("poem", HIGH)
    write_runs("ppo", LOW)
    (better,), (worse,) = compare(groups_in(sweep)), compare(groups_in(sweep), "poem")
    assert (better.outcome, worse.outcome) == ("better", "worse")
    assert better.welch.t < 0 < better.bootstrap[0] < better.difference < better.bootstrap[1]
    assert "poem is better than ppo" in verdict_lines(sweep)[0]


def test_the_verdict_follows_the_corrected_p(sweep, write_runs):
    write_runs("ppo", LOW)
    write_runs("poem", [3.5, 4.5, 5.5])
    assert compare(groups_in(sweep))[0].outcome == "better"
    write_runs("ppo", LOW, env="acrobot")
    write_runs("poem", LOW, env="acrobot")
    assert compare(groups_in(sweep))[0].outcome == "inconclusive"
    assert "more than 10,000 seeds" in verdict_lines(sweep)[1]


def test_one_seed_is_tested_only_by_episode_and_says_so(sweep, write_runs):
    write_runs("ppo", [1])
    write_runs("poem", [20])
    assert "undefined: one seed supports no test" in verdict_lines(sweep)[0]
    (by_episode,) = verdict_lines(sweep, unit="episode")
    assert "over 3 episodes" in by_episode
    assert "says nothing about training" in by_episode


@pytest.mark.parametrize(
    ("names", "baseline"),
    [
        ("ga ppo", "ppo"),
        ("kl_ppo ga", "ga"),
        ("cppo kl_ppo", "kl_ppo"),
        ("z a", "z"),
        ("A PPO", "PPO"),
    ],
)
def test_default_baseline(sweep, write_runs, names, baseline):
    for name in names.split():
        write_runs(name, LOW)
    assert [first for first, _ in pairs(sweep)] == [baseline]


def test_swept_settings_are_compared_like_for_like(sweep, write_runs):
    for name in ("poem", "ppo"):
        for lr in (0.1, 0.2):
            write_runs(name, LOW, settings={"algorithm.lr": lr})
    write_runs("ga", LOW)
    assert pairs(sweep) == [
        ("ppo (algorithm.lr=0.1)", "poem (algorithm.lr=0.1)"),
        ("ppo (algorithm.lr=0.2)", "poem (algorithm.lr=0.2)"),
        ("ppo (algorithm.lr=0.1)", "ga"),
        ("ppo (algorithm.lr=0.2)", "ga"),
    ]
    whole_label = "ppo (algorithm.lr=0.2)"
    assert [first for first, _ in pairs(sweep, whole_label)] == [whole_label] * 4


def test_a_sweep_of_one_algorithm_is_compared_with_its_lowest_value(sweep, write_runs):
    for epochs in (10, 4):
        write_runs("poem", LOW, settings={"algorithm.epochs": epochs})
    assert pairs(sweep) == [("poem (algorithm.epochs=4)", "poem (algorithm.epochs=10)")]


def test_a_lone_algorithm_is_summarised(sweep, write_runs):
    write_runs("poem", HIGH)
    (line,) = verdict_lines(sweep)
    assert "poem scores 12.0 over 3 seeds" in line


def test_a_mistyped_baseline_or_unit_is_refused(sweep, write_runs):
    write_runs("ppo", LOW)
    with pytest.raises(RlxError, match="Did you mean 'ppo'"):
        pairs(sweep, "pppo")
    with pytest.raises(RlxError, match="seed or episode"):
        compare(groups_in(sweep), unit="run")


def test_unequal_budgets_and_env_settings_are_said(sweep, write_runs):
    write_runs("ppo", LOW, settings={"env.num_envs": 8, "algorithm.lr": 0.1})
    write_runs("poem", HIGH, settings={"env.num_envs": 8, "algorithm.lr": 0.2}, env_steps=3072)
    write_runs("ga", HIGH, settings={"env.num_envs": 1, "steps": 9000})
    fair, unfair = verdict_lines(sweep)
    assert "differ:" not in fair
    assert "9,000 env steps a run against 3,000" in unfair
    assert "env.num_envs is 1 against 8" in unfair


def test_recipes_that_differ_in_action_repeat_are_compared_on_one_env(sweep, write_runs):
    write_runs("ppo", LOW, settings={"env.action_repeat": 2})
    write_runs("ga", HIGH, settings={"env.action_repeat": 1})
    (verdict,) = verdict_lines(sweep)
    assert "env.action_repeat is 1 against 2" in verdict


def test_csv_runs_are_compared_with_run_folders_but_never_pooled(sweep, write_runs, write_csv):
    write_runs("ppo", LOW)
    table = write_csv("algorithm,env,seed,return\nppo,cartpole,7,20\nppo,cartpole,8,21\n")
    (line,) = verdict_lines(table, sweep)
    assert "ppo (source=csv) is better than ppo." in line
    assert "could not be checked" in line
