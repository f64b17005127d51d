import html
import math
import re
import subprocess
import sys

import pandas as pd
import pytest

from rlx.analysis import analyze, figures
from rlx.cli.analyze import main
from rlx.errors import RlxError

pytestmark = pytest.mark.filterwarnings("error")


def test_the_command_prints_a_verdict_and_writes_the_folder(sweep, write_runs, capsys):
    write_runs("ppo", [1, 2, 3])
    write_runs("poem", [11, 12, 13, 14])
    write_runs("poem", [99], status="failed", error="out of memory")
    out = sweep / "analysis"
    main([str(sweep), "--out", str(out)])

    verdict, left_out, report = capsys.readouterr().out.splitlines()
    assert verdict.startswith("cartpole: poem is better than ppo.")
    assert "out of memory" in left_out
    assert report == f"Report: {out / 'report.html'}"
    assert "out of memory" in (out / "report.html").read_text(encoding="utf-8")
    assert {path.name for path in out.rglob("*.*")} == {
        *("report.html", "scores.csv"),
        *(f"{name}.{kind}" for name in ("summary", "comparisons") for kind in ("csv", "md", "tex")),
        *(f"{name}-cartpole.{kind}" for name in ("curves", "scores") for kind in ("png", "pdf")),
    }
    (row,) = pd.read_csv(out / "comparisons.csv").to_dict("records")
    expected = {"env": "cartpole", "baseline": "ppo", "algorithm": "poem", "n_baseline": 3, "n": 4}
    assert row.items() >= (expected | {"mean_baseline": 2, "mean": 12.5, "mwu_u": 0}).items()
    assert row["welch_t"] < 0 < row["welch_p"] < row["mwu_p"]
    assert list(pd.read_csv(out / "summary.csv")["mean"]) == [2, 12.5]


def test_the_page_is_self_contained_and_names_stay_text(tmp_path, sweep, write_runs):
    env = "../<i>e</i>"
    write_runs("<b>x</b>", [1, 2], env=env)
    write_runs("=1+1", [3, 5], env=env)
    write_runs("ppo", [0], status="failed", error="<script>alert(1)</script>")
    page = analyze(sweep, tmp_path / "out").report.read_text(encoding="utf-8")
    assert not re.search("<b>|<i>|<script", page)
    assert "=1+1 is not shown to differ from <b>x</b>" in html.unescape(page)
    assert set(re.findall(r'(?:src|href)="(data:|.)', page)) == {"data:", "#"}
    assert len(list((tmp_path / "out" / "figures").iterdir())) == 4
    for name in ("summary", "comparisons", "scores"):
        assert "'=1+1" in set(pd.read_csv(tmp_path / "out" / f"{name}.csv")["algorithm"])


def test_undefined_scores_never_become_numbers(tmp_path, sweep, write_runs):
    write_runs("ppo", [500, 500, 500])
    write_runs("poem", [500, 500, 500])
    write_runs("cppo", [1, 2, 3, math.nan])
    write_runs("ga", [1, 2, 3, math.inf])
    analysis = analyze([sweep], tmp_path)
    assert [each.outcome for each in analysis.comparisons] == ["undefined"] * 3
    assert "no finite score for seed 3" in analysis.notes[0]
    assert pd.read_csv(tmp_path / "comparisons.csv")["welch_p"].isna().all()
    assert list(pd.read_csv(tmp_path / "summary.csv")["iqm"].isna()) == [False, False, True, True]


def test_a_crowded_figure_shows_the_best_and_says_so(tmp_path, write_csv, monkeypatch):
    drawn = []
    draw = figures.scores_figure
    monkeypatch.setattr(figures, "scores_figure", lambda *args: drawn.append(args) or draw(*args))
    rows = "".join(f"a{score},maze,0,{score}\n" for score in ["nan", *range(22)])
    analyze([write_csv(f"algorithm,env,seed,return\n{rows}")], tmp_path / "out")
    ((scores, title, _),) = drawn
    assert title == "maze: the best 20 of 23"
    assert set(scores) == {f"a{score}" for score in range(2, 22)}
    assert len(pd.read_csv(tmp_path / "out" / "summary.csv")) == 23


def test_an_input_is_never_replaced(tmp_path, write_csv):
    text = "algorithm,env,seed,return\nppo,a,0,1\n"
    table = write_csv(text, name="scores.csv")
    with pytest.raises(RlxError, match="would replace its input"):
        analyze([table], tmp_path)
    assert table.read_text() == text
    assert analyze([table], tmp_path / "out").comparisons == []


def test_with_no_finished_run_the_command_fails_and_says_why(tmp_path, sweep, write_runs):
    write_runs("ppo", [1], status="failed", error="NaN loss")
    with pytest.raises(SystemExit, match=r"no finished runs(.|\n)*NaN loss"):
        main([str(sweep), "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


def test_heavy_imports_wait_until_they_are_needed():
    script = """
import sys
import rlx.cli.analyze
assert "numpy" not in sys.modules
import rlx.analysis
assert not {"torch", "hydra"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
