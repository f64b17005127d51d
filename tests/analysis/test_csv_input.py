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
        ("algorithm;env;seed;reward\n", "Missing: return"),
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
