import numpy as np
import pandas as pd
import pytest

from rlx.analysis.aggregate import Arm
from rlx.errors import RlxError

SCORES = {
    "ppo": {
        "cartpole": [500, 500, 310, 480, 120],
        "acrobot": [-90, -85, -500, -110, -95],
        "pendulum": [-180, -900, -210, -160, -400],
    },
    "spo": {
        "cartpole": [500, 430, 500, 500, 390],
        "acrobot": [-80, -85, -100, -75, -230],
        "pendulum": [-150, -170, -640, -140, -155],
    },
}
BOUNDS = "Env;Low;High\nCartPole-v1;20;500\nacrobot;-500;-60\npendulum;-1200;-130\n"


@pytest.fixture
def aggregate(write_csv, report, out):
    def table(scores, **options):
        rows = [
            f"{name},{env},{seed},{score}\n"
            for name, envs in scores.items()
            for env, values in envs.items()
            for seed, score in enumerate(values)
        ]
        report(write_csv("".join(["algorithm,env,seed,return\n", *rows])), **options)
        return pd.read_csv(out / "aggregate.csv", index_col="algorithm")

    return table


def test_point_values_match_rliable(aggregate, write_csv):
    # The values that rliable 1.2.0 gives for the same normalised scores.
    table = aggregate(SCORES, normalize=write_csv(BOUNDS, "bounds.csv"))
    expected = [
        [0.874498489568583, 0.7554104125365807, 0.7541666666666667],
        [0.948678765851663, 0.8963962050410649, 0.8869158878504673],
    ]
    assert table[["iqm", "mean", "median"]].to_numpy() == pytest.approx(np.array(expected))
    assert table.loc["spo", "probability_of_improvement"] == pytest.approx(0.7133333333333333)
    assert table.loc["ppo", "verdict"] == "baseline"
    assert (table["iqm_low"] < table["iqm"]).all()
    assert "bounds.csv" in table.loc["spo", "normalization"]


def test_no_envs_scale_changes_anything(aggregate):
    rescaled = {
        name: envs | {"acrobot": 1000 * np.array(envs["acrobot"]) + 7}
        for name, envs in SCORES.items()
    }
    table = aggregate(SCORES)
    pd.testing.assert_frame_equal(aggregate(rescaled), table)
    assert table.loc["spo", "normalization"].startswith("min-max")


def test_gains_too_small_for_any_one_env_add_up(aggregate, out):
    scores = {name: dict.fromkeys("abcdef", np.arange(5) + gain) for gain, name in enumerate("xzy")}
    table = aggregate(scores, drop="z")
    assert table.loc["y", "verdict"] == "better"
    assert set(pd.read_csv(out / "comparisons.csv")["verdict"]) == {"inconclusive"}
    *_, last_env, overall = (out / "results.md").read_text().split("\n\n")[0].splitlines()
    assert last_env == "| f | 2.00 ± 1.96 | 4.00 ± 1.96 |"
    assert overall.startswith("| IQM, normalised | 0.33 ± ")
    assert overall.endswith(" ↑ |")
    assert (out / "figures" / "profiles.png").exists()
    assert aggregate(scores).loc["y", "p"] == pytest.approx(2 * table.loc["y", "p"])


def test_an_arm_that_lacks_an_env_says_so(aggregate):
    partial = {env: SCORES["spo"][env] for env in ("cartpole", "acrobot")}
    table = aggregate(SCORES | {"two": partial, "one": {"acrobot": [1, 2]}})
    assert table.loc["two", "cautions"] == "This covers 2 of the 3 envs."
    assert table.loc["one", "why_undefined"] == "they share only acrobot"


def test_a_profile_weighs_each_env_the_same():
    arm = Arm([], [np.array([0.0, 1.0]), np.array([0.5, 0.5, 0.5, 1.0])])
    assert list(arm.profile(np.array([-1, 0, 0.5, 1]))) == [1, 0.75, 0.375, 0]


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (BOUNDS.replace("acrobot", "other"), "no row for acrobot"),
        (BOUNDS.replace("20;500", "20;20"), "line 2 needs two numbers"),
        (BOUNDS + "acrobot;0;1", "line 5 repeats"),
        ("env,min,max", "Missing: low, high"),
    ],
)
def test_a_bad_normalisation_is_refused(aggregate, write_csv, bounds, message):
    with pytest.raises(RlxError, match=message):
        aggregate(SCORES, normalize=write_csv(bounds, "bounds.csv"))
