from pathlib import Path

import numpy as np
import pytest

from rlx.analysis import undecided
from rlx.analysis.comparisons import compare
from rlx.analysis.design import looks, record_looks, record_tuned
from rlx.analysis.findings import find
from rlx.analysis.groups import group_runs
from rlx.analysis.loading import load
from rlx.analysis.metrics import Final
from rlx.analysis.runs import Run
from rlx.analysis.verdicts import verdicts
from rlx.errors import RlxError

LOW, HIGH = [1, 2, 3], [11, 12, 13]


def groups_in(*paths):
    return group_runs(load(paths).runs)[0]


def pairs(sweep, baseline=None):
    return [(c.baseline.label, c.group.label) for c in compare(groups_in(sweep), baseline)]


def verdict_lines(*paths, **options):
    return list(map(str, verdicts(find(groups_in(*paths), [Final()], **options))))


def test_false_positives_are_one_in_twenty_by_seed_and_rife_by_episode():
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
    write_runs("poem", HIGH, settings={"env.num_envs": 8, "algorithm.lr": 0.1}, env_steps=3072)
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


def test_scores_that_do_not_vary_get_an_exact_test(sweep, write_runs):
    write_runs("ppo", [9] * 10)
    write_runs("poem", [500] * 10)
    write_runs("ga", [500] * 3)
    write_runs("ppo", [200] * 3, env="acrobot")
    write_runs("poem", [500, 500, 500 + 1e-5], env="acrobot")
    ten, _, three = compare(groups_in(sweep))
    assert (ten.outcome, ten.p) == ("better", pytest.approx(2 / 184_756))
    assert (three.outcome, three.p) == ("inconclusive", pytest.approx(0.1))
    assert "by the exact rank test" in verdict_lines(sweep)[0]


@pytest.mark.parametrize(
    ("scores", "margin", "outcome"),
    [
        ([10, 11, 12, 13], 5, "equivalent"),
        ([10, 11, 12, 13], 1, "inconclusive"),
        ([10, 11, 12, 13], {"acrobot": 5}, "inconclusive"),
        ([10, 11, 12, 13, None], 5, "inconclusive"),
        ([30, 31, 32, 33], 5, "better"),
        ([30, 31, 32, 33], 50, "equivalent"),
    ],
)
def test_a_margin_allows_equivalence(sweep, write_runs, scores, margin, outcome):
    write_runs("ppo", [10, 11, 12, 13])
    write_runs("poem", scores)
    assert compare(groups_in(sweep), margin=margin)[0].outcome == outcome


def test_two_algorithms_that_always_solve_a_task_are_equivalent(sweep, write_runs):
    for name in ("ppo", "poem"):
        write_runs(name, [500] * 5)
    assert "poem is equivalent to ppo, within ±10." in verdict_lines(sweep, margin=10)[0]


def test_tuned_runs_face_the_tuned_baseline(sweep, write_runs):
    for name, lr in (("ppo", 0.0123456789), ("poem", 0.0234567891)):
        write_runs(name, LOW, settings={"algorithm.lr": 0.1})
        record_tuned(sweep, write_runs(name, HIGH, settings={"algorithm.lr": lr}), ["algorithm.lr"])
    write_runs("ga", LOW)
    assert pairs(sweep) == [("ppo", "poem"), ("ppo (tuned)", "poem (tuned)"), ("ppo", "ga")]
    assert "Each side was tuned on its own, in algorithm.lr." in verdict_lines(sweep)[1]
    assert "Only ppo (tuned) was tuned" in verdict_lines(sweep, baseline="ppo (tuned)")[0]


def test_the_looks_of_a_sweep_count_in_every_later_analysis(sweep, write_runs):
    folders = write_runs("ppo", [1, 2, 3, 4, 5]) + write_runs("poem", [3.5, 4.5, 5.5, 6.5, 7.5])
    assert undecided(sweep) == set()
    record_looks(sweep, looks())
    (comparison,) = compare(groups_in(*folders))
    assert comparison.welch.p < 0.05 < comparison.holm_p
    assert comparison.welch.low < 0
    assert undecided(sweep) == set(folders)
    assert undecided(sweep, margin=20) == set()
