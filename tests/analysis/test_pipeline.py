import html
import itertools
import math
import random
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
    write_runs("poem", [None], status="failed", error="out of memory")
    out = sweep / "analysis"
    main([str(sweep), "--out", str(out)])

    verdict, left_out, report = capsys.readouterr().out.splitlines()
    assert verdict.startswith("cartpole: poem is better than ppo.")
    assert "out of memory" in left_out
    assert report == f"Report: {out / 'report.html'}"
    assert "out of memory" in (out / "report.html").read_text(encoding="utf-8")
    assert {path.name for path in out.rglob("*.*")} == {
        *("report.html", "scores.csv", "results.md", "results.tex", ".rlx-report.json"),
        *(
            f"{n}.{k}"
            for n in ("summary", "comparisons", "secondary")
            for k in ("csv", "md", "tex")
        ),
        *(f"{name}-cartpole.{kind}" for name in ("curves", "scores") for kind in ("png", "pdf")),
    }
    (row,) = pd.read_csv(out / "comparisons.csv").to_dict("records")
    expected = {"env": "cartpole", "baseline": "ppo", "algorithm": "poem", "n_baseline": 3, "n": 4}
    assert row.items() >= (expected | {"mean_baseline": 2, "mean": 12.5, "mwu_u": 0}).items()
    assert row["welch_t"] < 0 < row["welch_p"] < row["mwu_p"]
    assert list(pd.read_csv(out / "summary.csv")["mean"]) == [2, 12.5]


def test_the_page_is_self_contained_and_names_stay_text(tmp_path, sweep, write_runs, drawn):
    env = "../<i>e</i>"
    write_runs("<b>x</b>", [1, 2], env=env)
    write_runs("=1+1", [3, 5], env=env)
    write_runs("ppo", [None], error="<script>alert(1)</script>")
    page = analyze(sweep, tmp_path / "out").report.read_text(encoding="utf-8")
    assert not re.search("<b>|<i>|<script", page)
    assert "=1+1 is not shown to differ from <b>x</b>" in html.unescape(page)
    assert set(re.findall(r'(?:src|href)="(data:|.)', page)) == {"data:", "#"}
    assert {path.parent.name for path in tmp_path.rglob("*.png")} == {"figures"}
    for name in ("summary", "comparisons", "scores"):
        assert "'=1+1" in set(pd.read_csv(tmp_path / "out" / f"{name}.csv")["algorithm"])


def test_undefined_scores_never_become_numbers(tmp_path, sweep, write_runs, drawn):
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
    ((scores, title, *_),) = drawn
    assert title == "maze: the best 20 of 23"
    assert set(scores) == {f"a{score}" for score in range(2, 22)}
    assert len(pd.read_csv(tmp_path / "out" / "summary.csv")) == 23


def test_an_input_is_never_replaced(tmp_path, write_csv, drawn):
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


@pytest.mark.slow
def test_heavy_imports_wait_until_they_are_needed():
    script = """
import sys
import rlx.cli.analyze
assert "numpy" not in sys.modules
import rlx.analysis
assert not {"torch", "hydra"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("name", ["summary.md", "scores.csv", "figures/scores-cartpole.png"])
@pytest.mark.parametrize("after_a_report", [False, True])
def test_the_users_own_files_are_never_replaced(write_runs, report, out, name, after_a_report):
    write_runs("ppo", [1, 2])
    (out / "figures").mkdir(parents=True)
    if after_a_report:
        report()
    (out / name).write_text("mine")
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(RlxError, match=f"would replace .*{name}"):
        report()
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before


@pytest.mark.parametrize("has_manifest", [True, False])
def test_an_earlier_report_is_replaced_wholly(write_runs, report, out, has_manifest):
    write_runs("ppo", [1, 2], env="acrobot")
    write_runs("ppo", [1, 2])
    report(only="acrobot")
    if not has_manifest:
        for name in (".rlx-report.json", "results.md", "results.tex"):
            (out / name).unlink()
    (out / "figures" / "mine.png").touch()
    report(only="cartpole")
    left = {path.stem for path in (out / "figures").iterdir()}
    assert left == {"mine", "curves-cartpole", "scores-cartpole"}


def test_an_analysis_displays_briefly(write_runs, report):
    for name in range(15):
        write_runs(f"a{name}", [1, 2])
    analysis = report()
    assert len(repr(analysis)) < 5000
    assert len(repr([analysis.groups, analysis.comparisons, analysis.groups[0].runs])) < 2000
    assert analysis._repr_html_().count("is not shown to differ") == 14
    assert analysis._repr_html_().count("<img") == 1


def test_a_swept_setting_is_drawn_against_the_score(write_runs, report, out, drawn):
    write_runs("ppo", [4, 6])
    for epochs in (10, 2):
        write_runs("spo", [epochs - 1, epochs + 1], settings={"algorithm.epochs": epochs})
    report()
    assert (out / "figures" / "ablation-epochs.png").exists()
    (axes,) = drawn[1].axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "10"]
    assert (list(axes.lines[0].get_ydata()), axes.lines[-1].get_ydata()[0]) == ([2, 10], 5)


def test_the_commands_options_reach_the_analysis(sweep, write_runs, out, drawn, capsys):
    write_runs("ppo", [1, 2, 3])
    write_runs("poem", [1, 2, 3])
    options = "--margin cartpole=9 --threshold=-5 --metric area --rename poem Ours --plot seconds"
    main([str(sweep), "--out", str(out), *options.split()])
    assert "Ours is equivalent to ppo, within ±9. Mean area" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="takes a number"):
        main([str(sweep), "--margin", "wide"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_flawed_groups_ends_in_a_report(write_runs, report, out, seed):
    rng = random.Random(seed)
    shapes = [[], [None], [7], [5, 5], [1, 2, None], [1, math.nan], [-1e-9, 1e9, 3], [math.inf, 1]]
    write_runs("ga", [1, 2], "acrobot")
    for env, name, lr in itertools.product(("cartpole", "maze"), ("ppo", "mine"), (1, 2)):
        write_runs(name, rng.choice(shapes), env, {"algorithm.lr": lr})
    metric = rng.choice(["final", "area", "steps", "seconds"])
    analysis = report(metric=metric, threshold=2, margin=1)
    assert len(pd.read_csv(out / "summary.csv")) == len(analysis.groups)
    assert not re.search(r"\bnan\b", str(analysis) + (out / "results.md").read_text())
