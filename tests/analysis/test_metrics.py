import pandas as pd
import pytest

from rlx import records
from rlx.analysis import score_of, stats
from rlx.errors import RlxError


def log(folders, name, curve, column="return_mean"):
    """Replace each run's table by `curve`, raised by the run's place."""
    for place, folder in enumerate(folders):
        rows = {"env_steps": list(curve), "return_mean": 0}
        rows[column] = [value + place for value in curve.values()]
        pd.DataFrame(rows).to_csv(folder / name, index=False)


@pytest.fixture
def fast_and_slow(write_runs):
    fast, slow = write_runs("ppo", [100, 101, 102]), write_runs("spo", [100, 101, 102])
    log(fast, records.PROGRESS, {0: 0, 1000: 100, 2000: 100, 3000: 100})
    log(slow, records.PROGRESS, {0: 0, 1000: 0, 2000: 40, 3000: 100})
    return fast, slow


def test_the_area_stands_beside_the_final_score_and_pays_for_it(fast_and_slow, report, out):
    analysis = report()
    (final,), (area,) = analysis.comparisons, analysis.secondary
    assert (final.outcome, area.outcome) == ("inconclusive", "worse")
    assert (area.mean_baseline, area.mean) == pytest.approx((250 / 3 + 1, 31))
    assert area.holm_p == pytest.approx(2 * area.welch.p)
    assert "Secondary, by area under the training curve: worse" in analysis.verdicts[0]
    assert list(pd.read_csv(out / "secondary.csv")["metric"]) == ["area"]

    (primary,) = report(metric="area").comparisons
    assert primary.holm_p == pytest.approx(area.welch.p)
    assert score_of(fast_and_slow[1][0], "area") == pytest.approx(30)


def test_evaluations_replace_training_returns_only_when_every_group_has_them(fast_and_slow, report):
    fast, slow = fast_and_slow
    log(fast, records.EVALUATIONS, {0: 10, 3000: 10})
    assert report(metric="area").comparisons[0].mean == pytest.approx(31)
    log(slow, records.EVALUATIONS, {0: 0, 3000: 100})
    (area,) = report(metric="area").comparisons
    assert (area.sample.measure, area.difference) == ("area under the evaluation curve", 40)


def test_areas_cover_the_same_steps(fast_and_slow, report):
    log(fast_and_slow[1], records.PROGRESS, {0: 0, 1000: 100})
    (area,) = report(metric="area").comparisons
    assert area.difference == 0
    assert "Curves count from step 0 to 1,000" in " ".join(area.cautions)


def test_runs_that_never_reach_a_threshold_count_as_the_whole_budget(fast_and_slow, report, out):
    _, slow = fast_and_slow
    log(slow[:2], records.PROGRESS, {0: 0, 1000: 0, 2000: 0, 3000: 0})
    log(slow[2:], records.PROGRESS, {0: 0, 1000: 90, 2000: 90, 3000: 90})
    (steps,) = report(metric="steps", threshold={"cartpole": 90}).comparisons
    assert list(steps.sample.values) == [3000, 3000, 1000]
    assert steps.probability_of_improvement == pytest.approx(1 / 6)
    assert "2 of 3 seeds of spo had not reached 90 by step 3,000" in steps.cautions[0]
    assert list(pd.read_csv(out / "summary.csv")["reached"]) == [3, 1]


def test_fewer_steps_are_better_but_more_frequent_logging_is_not(write_runs, report):
    log(write_runs("ppo", [1] * 5), records.PROGRESS, {0: 0, 1500: 150, 3000: 300})
    log(write_runs("same", [1] * 5), records.PROGRESS, {x: x / 10 for x in range(0, 3001, 100)})
    log(write_runs("fast", [1] * 5), records.PROGRESS, {0: 0, 1500: 300, 3000: 300})
    same, fast = report(metric="steps", threshold=200).comparisons
    assert (same.difference, fast.outcome) == (0, "better")


def test_a_logged_column_is_higher_or_lower_and_is_drawn(fast_and_slow, report, out):
    log(fast_and_slow[0], records.PROGRESS, {0: 99, 3000: 1}, "value_loss")
    log(fast_and_slow[1], records.PROGRESS, {0: 0, 3000: 50}, "value_loss")
    (loss,) = report(metric="value_loss").comparisons
    assert (loss.outcome, loss.difference) == ("higher", 49)
    assert loss.holm_p < stats.ALPHA
    assert (out / "figures" / "logged-value_loss.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "aera"}, "Did you mean 'area'"),
        ({"plot": "second"}, "No run logged 'second'"),
        ({"metric": "steps"}, "needs --threshold"),
        ({"metric": "area", "unit": "episode"}, "Only the final return has episodes"),
        ({"margin": 0}, "positive number"),
        ({"threshold": float("nan")}, "finite number"),
        ({"margin": {"cartpol": 1}}, "Did you mean 'cartpole'"),
        ({"only": "sop"}, "No env or algorithm is called 'sop'"),
        ({"rename": {"spo": "ppo"}}, "never pooled"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(
    fast_and_slow, report, out, options, message
):
    with pytest.raises(RlxError, match=message):
        report(**options)
    assert not out.exists()
