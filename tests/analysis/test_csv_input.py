import math

import pytest

from rlx.analysis.csv_input import read_csv
from rlx.analysis.loading import load
from rlx.errors import RlxError

HEADER = "algorithm,env,seed,return\n"
PLAIN = HEADER + "ppo,1e3,0,1234.5\nppo,1e3,0,-2.5\nNA,1e3,1,7\n"
SEMICOLONS = PLAIN.replace(",", ";")

FORMS = {
    "plain": PLAIN,
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": PLAIN.replace("1234.5", '"1234,5"').replace("-2.5", '"-2,5"'),
    "thousands": PLAIN.replace("1234.5", '"1,234.5"'),
    "German thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "French thousands": SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234"),
    "exponent and true minus": PLAIN.replace("1234.5", "1.2345E+03").replace("-", "−"),
    "letter case": PLAIN.replace(HEADER, "Algorithm,ENV,Seed,Return\n"),
    "spaces": PLAIN.replace(",", " , "),
    "title": "Results, final;;\n\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows": PLAIN.replace("\n", "\n,,,\n\n"),
    "empty columns": "," + PLAIN.replace("\n", ",,\n,"),
    "repeated header": PLAIN.replace("NA", HEADER + "NA"),
    "seed with decimals": PLAIN.replace(",0,-", ",0.0,-"),
    "column order": "return,seed,env,algorithm\n1234.5,0,1e3,ppo\n-2.5,0,1e3,ppo\n7,1,1e3,NA",
}


@pytest.mark.parametrize("form", FORMS)
def test_spreadsheet_forms_give_the_same_runs(write_csv, form):
    runs, unread = read_csv(write_csv(FORMS[form]))
    assert [(r.algorithm, r.env, r.seed, r.score, list(r.episode_returns)) for r in runs] == [
        ("ppo", "1e3", "0", 616, [1234.5, -2.5]),
        ("NA", "1e3", "1", 7, [7]),
    ]
    assert not unread


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names the columns"),
        (HEADER, "no rows under its header"),
        ("algorithm;env;seed;perf\n", "Missing: return.*--column return=NAME"),
        (HEADER + "a,b,0,1\na,b,1,2\na,b,Average,1.5", "line 4 has the seed 'Average'"),
        (HEADER + "a,b,0,1\n\na,b,Mittelwert,1", "line 4 has the seed 'Mittelwert'"),
        (HEADER + "a,b,0,1\na,Total,0,1", "line 3 has the env 'Total'"),
        ("seed,ppo,mine\n0,1,2\nMean,1,2", "line 3 has the seed 'Mean'"),
        ("seed,ppo,mine,Difference\n0,1,2,1", "'Difference' sums up the others"),
        ("algo,seed,lr,return\na,0,0.1,1\na,0,0.2,9", "line 3 repeats a run with another 'lr'"),
        ("algo,seed,steps,return\na,0,17,1\na,0,12,9", "line 3 repeats a run with another 'steps'"),
        ("algo,seed,episode,step,return\na,0,0,17,1\na,0,1,29,9", "as in a log of training"),
        ("env,seed,return\nb,0,1\nb,0,9", "line 3 repeats a seed, and no column names"),
        ("algo,seed,step,return\na,0,1,1\na,0,,9", "line 3 has no step"),
        ("algorithm,env,seed,return,Return\na,b,0,1,2", "2 columns named 'return'"),
        (HEADER + "a,b,0,1,5", "line 2 has more cells"),
        ("algorithm,env,seed,return,\na,b,0,1,5", "line 2 has more cells"),
        (HEADER + "a,b,0,1\nTotal,,,1", "line 3 has no env"),
        (HEADER + "a,b,0,high", "line 2: the return 'high' is not a number"),
        (HEADER + 'a,b,0,"1,234"', "'1,234' could be 1234 or 1.234"),
        ("algorithm;env;seed;return\na;b;0;1.234", "'1.234' could be 1.234 or 1234"),
        (HEADER + 'a,b,0,"1,5"\na,b,1,2.5', "line 2 has a decimal comma .* line 3 a decimal point"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(write_csv, text, message):
    with pytest.raises(RlxError, match=message):
        read_csv(write_csv(text))


def test_another_encoding_is_refused_with_the_fix(write_csv):
    with pytest.raises(RlxError, match="CSV UTF-8"):
        read_csv(write_csv(PLAIN, encoding="utf-16"))


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A"])
def test_a_missing_return_is_not_skipped(write_csv, cell):
    (run,), _ = read_csv(write_csv(f"{HEADER}a,b,0,1\na,b,0,{cell}"))
    assert math.isnan(run.score)


def test_a_column_that_may_hold_a_setting_is_noted(write_csv):
    (note,) = load([write_csv("algorithm,env,seed,episode,lr,return\na,b,0,0,0.1,5")]).notes
    assert "not read: lr." in note


def test_a_step_column_makes_a_curve_whose_end_is_the_score(write_csv):
    rows = "a,b,0,200,8\na,b,0,200,10\na,b,0,100,90\n"
    (run,), _ = read_csv(write_csv(f"algorithm,env,seed,step,return\n{rows}"))
    assert (run.score, run.env_steps) == (9, 200)
    assert (list(run.evaluation_curve.x), list(run.evaluation_curve.y)) == ([100, 200], [90, 9])


def test_checkpoints_that_are_not_env_steps_give_only_the_last_score(write_csv):
    (run,), _ = read_csv(write_csv("algo,seed,epoch,return\na,0,1,90\na,0,2,9\n"))
    assert (run.score, run.evaluation_curve) == (9, None)


def test_a_weights_and_biases_export(write_csv):
    table = write_csv(
        '"Name","State","algo","env_id","seed","global_step","eval/mean_reward","rollout/ep_rew_mean"\n'
        "sunny-1,finished,ppo,CartPole-v1,0,100,400,\n"
        "sunny-1,finished,ppo,CartPole-v1,0,200,,300\n"
        "rainy-2,crashed,ppo,CartPole-v1,1,100,20,\n"
    )
    (finished, crashed), _ = read_csv(table)
    assert (finished.env, finished.score, list(finished.curve.y)) == ("CartPole-v1", 400, [300])
    assert "crashed" in crashed.problem


def test_a_column_for_each_algorithm(write_csv):
    runs, _ = read_csv(write_csv("Seed;PPO;mine;Remark\n0;1,5;3;checked\n1;2;\n", "cartpole.csv"))
    assert {run.env for run in runs} == {"cartpole"}
    assert [(r.algorithm, r.score) for r in runs if not r.problem] == [
        ("PPO", 1.5),
        ("PPO", 2),
        ("mine", 3),
    ]
    assert runs[-1].problem == "mine, seed 1, is missing."


def test_columns_can_be_given_their_roles(write_csv, report):
    table = write_csv("policy,seed,lr,perf\na,0,0.1,1\na,0,0.2,9\n")
    analysis = report(table, columns={"algorithm": "policy", "return": "perf", "setting": "lr"})
    assert [(g.label, *g.scores) for g in analysis.groups] == [("a (lr=0.1)", 1), ("a (lr=0.2)", 9)]


def test_an_unread_setting_that_splits_the_seeds_is_named_beside_the_verdict(write_csv, report):
    rows = "".join(f"{a},{s},{s // 2},{s}.5,{s}\n" for a in ("ppo", "mine") for s in range(4))
    (verdict,) = report(write_csv(f"algo,seed,lr,runtime,return\n{rows}")).verdicts
    assert verdict.endswith("pooled although they differ in lr.")
