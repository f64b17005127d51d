"""The paper targets at smoke scale, and the rules that turn tables into verdicts."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from scripts.papers import cppo_page, findings, genetic_page, poem_page, protocol
from scripts.papers.__main__ import main
from tests.support import ROOT, TRAIN, warm

PAGES = {"genetic": genetic_page, "poem": poem_page, "cppo": cppo_page}


@pytest.fixture
def paper(monkeypatch):
    def train(command):
        done = warm("train", *command[len(TRAIN) :])
        print(done.stderr, file=sys.stderr)
        return done

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["papers", *map(str, arguments)])
        main()

    monkeypatch.setattr(protocol, "subprocess", SimpleNamespace(run=train))
    return run


def verdicts(page):
    section = (page / "README.md").read_text().split("## Claims")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return {row[0]: row[-1] for row in rows if row[0] not in ("claim", ":--")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "env"),
    [("genetic", "frozen_lake_slow"), ("poem", "mountain_car"), ("cppo", "alien_ram")],
)
def test_smoke_scale_ends_with_a_page_that_claims_nothing(paper, capsys, tmp_path, name, env):
    paper(name, "--scale=smoke", "--envs", env, "--out", tmp_path)
    assert capsys.readouterr().out.startswith("Expected time")
    page = tmp_path / name / "smoke"
    assert set(verdicts(page).values()) - {"not run"} == {"not tested at this scale"}
    assert list(page.glob("*.png"))


def test_an_env_of_another_paper_is_refused(paper, tmp_path):
    with pytest.raises(SystemExit, match="Did you mean 'mountain_car'"):
        paper("poem", "--envs=mountain-car", "--out", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_a_published_page_is_what_its_tables_give(tmp_path, name):
    published = ROOT / "docs/results" / name
    shutil.copytree(published / "data", tmp_path / "data")
    PAGES[name].write(findings.load(tmp_path), tmp_path)
    assert (tmp_path / "README.md").read_text() == (published / "README.md").read_text()


def stored(paper, env):
    return findings.load(ROOT / "docs/results" / paper)[env]


def poem_verdicts(folder, monkeypatch, finding):
    monkeypatch.setattr(poem_page, "_figures", lambda *_: None)  # they take most of the time
    poem_page.write({"mountain_car": finding}, folder)
    return verdicts(folder)


@pytest.mark.parametrize(
    ("arm", "gain", "verdict"),
    [
        ("poem_unbounded", 500, "reproduced"),
        ("poem_unbounded", -500, "not reproduced"),
        ("poem_detached", 500, "not reproduced"),
        ("poem_tuned", 500, "not reproduced"),
    ],
)
def test_only_a_readings_own_paired_lead_counts(tmp_path, monkeypatch, arm, gain, verdict):
    finding = stored("poem", "mountain_car")
    seeds = finding.tables["seeds"]
    seeds["return"] = seeds["seed"] + gain * (seeds["algorithm"] == arm)
    found = poem_verdicts(tmp_path, monkeypatch, finding)
    assert found["mountain_car: poem_unbounded is significantly better than PPO"] == verdict
    assert found["car_racing: poem_unbounded is significantly better than PPO"] == "not run"


def test_a_lead_between_returns_that_hardly_vary_is_none(tmp_path, monkeypatch):
    finding = stored("poem", "mountain_car")
    seeds = finding.tables["seeds"]
    seeds["return"] = 1e-5 * seeds["seed"] - 0.01 * (seeds["algorithm"] == "ppo")
    found = poem_verdicts(tmp_path, monkeypatch, finding)
    assert "reproduced" not in [v for claim, v in found.items() if "significantly" in claim]
    assert "0.0, test undefined" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("ours", "verdict"), [(90, "ours is below"), (93, "within our interval"), (99, "ours is above")]
)
def test_a_published_mean_is_placed_against_our_interval(tmp_path, monkeypatch, ours, verdict):
    finding = stored("poem", "mountain_car")
    seeds = finding.tables["seeds"]
    seeds["return"] = ours + seeds["seed"] - 4.5  # 93.52 is within each range but the last
    found = poem_verdicts(tmp_path, monkeypatch, finding)
    assert found["mountain_car: poem_unbounded's mean return"] == verdict


@pytest.mark.parametrize(
    ("paper", "env", "experiment", "succeeded"),
    [
        ("genetic", "frozen_lake_slow", "regime", lambda t: np.isfinite(t["generations_to_noisy"])),
        ("poem", "mountain_car_exploring", "exploration", lambda t: t["return"] > 0),
    ],
)
def test_calibrated_settings_follow_from_the_baseline_alone(paper, env, experiment, succeeded):
    chosen = yaml.safe_load((ROOT / f"conf/experiment/{paper}_{experiment}.yaml").read_text())
    tables = stored(paper, env).tables
    tried = tables["calibration"]
    assert set(tried["algorithm"]) <= {"ga", "ppo"}
    assert set(tried["seed"]).isdisjoint(tables["seeds"]["seed"])
    shares = succeeded(tried).groupby([tried[key] for key in chosen["algorithm"]]).mean()
    nearest = (shares - 0.5).abs().round(6)[::-1].idxmin()
    assert list(np.atleast_1d(nearest)) == list(chosen["algorithm"].values())
