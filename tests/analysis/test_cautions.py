"""What qualifies a verdict reaches every output."""

import html

import pandas as pd
import pytest

from rlx import records

LOW, HIGH = [1, 2, 3], [11, 12, 13]


def assert_said_everywhere(analysis, text, tables=("comparisons",)):
    assert text in str(analysis)
    assert text in html.unescape(analysis._repr_html_())
    names = [f"{table}.{kind}" for table in tables for kind in ("csv", "md", "tex")]
    for name in ("report.html", "results.md", "results.tex", *names):
        written = analysis.report.with_name(name).read_text(encoding="utf-8")
        assert text in html.unescape(written).replace("\\_", "_"), name


def test_no_verdict_rests_on_survivors(write_runs, report, out):
    for env in ("cartpole", "acrobot"):
        write_runs("ppo", range(16), env)
        write_runs("same", [None] * 10 + list(range(10, 16)), env)
    analysis = report()
    assert all(each.welch.p < 0.01 for each in analysis.comparisons)
    everything = [*analysis.comparisons, *analysis.secondary, *analysis.overall]
    assert {each.outcome for each in everything} == {"withheld"}
    tables = ("comparisons", "summary", "aggregate", "secondary")
    assert_said_everywhere(analysis, "10 of 16 seeds of same failed", tables)
    assert list(pd.read_csv(out / "summary.csv")["failed"]) == [0, 10, 0, 10]
    assert (pd.read_csv(out / "scores.csv")["status"] == "unfinished").sum() == 20


def test_a_verdict_that_survives_its_failed_seed_stands(write_runs, report):
    write_runs("ppo", range(10))
    write_runs("poem", [None, *range(100, 109)])
    (comparison,) = report().comparisons
    assert comparison.outcome == "better"
    assert comparison.holm_p > 1000 * comparison.welch.p


def test_a_baseline_that_always_fails_stays_the_baseline(write_runs, report):
    write_runs("ppo", [None] * 3)
    write_runs("poem", HIGH)
    write_runs("ga", LOW)
    assert_said_everywhere(report(), "no seed of ppo finished")


@pytest.mark.parametrize("name", [records.RESULT, records.EVALUATION])
def test_a_damaged_run_is_a_missing_seed(write_runs, report, name):
    write_runs("ppo", LOW)
    (write_runs("poem", [0, *HIGH])[0] / name).unlink()
    assert report().comparisons[0].outcome == "withheld"


def test_a_run_of_no_known_group_is_named_beside_the_verdict(sweep, write_runs, report):
    write_runs("ppo", LOW)
    write_runs("poem", HIGH)
    (sweep / "died" / ".hydra").mkdir(parents=True)
    assert "1 unreadable run may belong to either side" in report().verdicts[0]


def test_unequal_settings_and_budgets_are_in_every_format(write_runs, report):
    write_runs("poem", HIGH, settings={"algorithm.lr": 3e-4, "algorithm.delta": 1, "steps": 9000})
    write_runs("ppo", LOW, settings={"algorithm.lr": 1e-6})
    analysis = report()
    assert_said_everywhere(analysis, "algorithm.lr is 0.0003 against 1e-06")
    assert_said_everywhere(analysis, "9,000 env steps a run against 3,000")
    assert "delta" not in str(analysis)


def test_runs_from_before_and_after_an_edit_are_not_pooled(write_runs, report):
    write_runs("ppo", HIGH)
    write_runs("mine", LOW, code={"mine.py": "aaaaaaaa"})
    write_runs("mine", HIGH, code={"mine.py": "bbbbbbbb"}, first_seed=3)
    assert [(c.group.label, c.outcome) for c in report().comparisons] == [
        ("mine (mine.py=aaaaaa)", "worse"),
        ("mine (mine.py=bbbbbb)", "inconclusive"),
    ]


def test_algorithms_that_met_different_versions_of_an_env_get_no_verdict(write_runs, report):
    write_runs("ppo", LOW, code={"maze.py": "aaaaaaaa"})
    write_runs("poem", HIGH, code={"maze.py": "bbbbbbbb"})
    analysis = report()
    assert analysis.comparisons[0].outcome == "withheld"
    assert_said_everywhere(analysis, "maze.py changed between their runs")


def test_runs_without_a_fingerprint_pool_and_say_so(write_runs, report):
    write_runs("ppo", LOW, code=None)
    write_runs("poem", HIGH, code=None)
    analysis = report()
    assert analysis.comparisons[0].outcome == "better"
    assert_said_everywhere(analysis, "The code of these runs is unknown")


@pytest.mark.parametrize(
    ("schedule", "labels"),
    [("linear", ["poem", "poem (extended from steps=1000)"]), ("constant", ["poem"])],
)
def test_an_extension_is_shown_and_pools_only_if_it_left_no_mark(
    write_runs, report, schedule, labels
):
    settings = {"algorithm.lr_schedule": schedule, "algorithm.learner": "rlx.POEM"}
    history = [{"event": "extended", "env_steps": 1000, "from": {"steps": 1000}}]
    write_runs("ppo", LOW)
    write_runs("poem", HIGH, settings=settings)
    write_runs("poem", HIGH, settings=settings, history=history, first_seed=3)
    analysis = report()
    assert [each.group.label for each in analysis.comparisons] == labels
    assert_said_everywhere(analysis, "went on from a smaller budget")


def test_restarts_capped_episodes_and_releases_are_said(write_runs, report):
    write_runs("ppo", LOW, episodes_restarted=2, versions={"gymnasium": "1.4"})
    folder, *_ = write_runs("poem", HIGH, versions={"gymnasium": "1.5"})
    (folder / records.EVALUATION).write_text("return,capped\n1,1\n1,0\n")
    (verdict,) = report().verdicts
    assert "3 of 3 seeds of ppo restarted episodes" in verdict
    assert "1 evaluation episode of poem stopped at the step cap" in verdict
    assert "different releases of gymnasium: 1.4, 1.5" in verdict


def test_secrets_in_stored_runs_reach_no_output(write_runs, report, out):
    for host in ("one", "two"):
        settings = {"env.kwargs.db": f"sql://me:hunter2@{host}/x"}
        settings["env.kwargs.api_token"] = f"hunter2{host}"
        write_runs("ppo", LOW, "maze", settings)
        write_runs("poem", [*HIGH, None], "maze", settings, error="no sql://me:hunter2@one/x")
    analysis = report()
    assert len(analysis.comparisons) == 2
    files = [path for path in out.rglob("*") if path.is_file()]
    assert "hunter2" not in "".join([str(analysis), *(f"{p}{p.read_bytes()}" for p in files)])


def test_an_edit_between_envs_is_named_beside_the_overall_verdict(write_runs, report):
    for env, digest in (("cartpole", "aaaaaaaa"), ("acrobot", "bbbbbbbb")):
        write_runs("ppo", LOW, env)
        write_runs("mine", HIGH, env, code={"mine.py": digest})
    assert_said_everywhere(report(), "mine ran different versions of mine.py", ["aggregate"])
