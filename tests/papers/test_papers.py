"""The paper targets at smoke scale, and the rules that turn tables into verdicts."""

import shutil
import subprocess
import sys

import pytest

from scripts.papers import cppo_page, findings, genetic_page, poem_page
from tests.support import ROOT

PAGES = {"genetic": genetic_page, "poem": poem_page, "cppo": cppo_page}


def paper(name, *options):
    command = [sys.executable, "-m", "scripts.papers", name, *map(str, options)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def verdicts(page):
    section = (page / "README.md").read_text().split("## Claims")[1].split("##")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return {row[0]: row[-1] for row in rows[2:]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "env"), [("genetic", "frozen_lake"), ("poem", "mountain_car"), ("cppo", "alien_ram")]
)
def test_smoke_scale_ends_with_a_page_that_claims_nothing(tmp_path, name, env):
    process = paper(name, "--scale=smoke", "--envs", env, "--out", tmp_path, "--jobs=1")
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith("Expected time")
    page = tmp_path / name / "smoke"
    assert set(verdicts(page).values()) == {"not tested at this scale"}
    assert list(page.glob("*.png"))


@pytest.mark.slow
def test_an_env_of_another_paper_is_refused(tmp_path):
    process = paper("poem", "--envs=mountain-car", "--out", tmp_path)
    assert process.returncode == 1
    assert "Did you mean 'mountain_car'" in process.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", PAGES)
def test_a_published_page_is_what_its_tables_give(tmp_path, name):
    published = ROOT / "docs/results" / name
    shutil.copytree(published / "data", tmp_path / "data")
    PAGES[name].write(findings.load(tmp_path), tmp_path)
    assert (tmp_path / "README.md").read_text() == (published / "README.md").read_text()


@pytest.mark.parametrize(("gain", "verdict"), [(500, "reproduced"), (-500, "not reproduced")])
def test_a_significant_difference_counts_only_in_the_claimed_direction(tmp_path, gain, verdict):
    finding = findings.load(ROOT / "docs/results/poem")["mountain_car"]
    seeds = finding.tables["seeds"]
    seeds["return"] = seeds["seed"] + gain * (seeds["algorithm"] == "poem")
    poem_page.write({"mountain_car": finding}, tmp_path)
    found = verdicts(tmp_path)
    assert found["mountain_car: POEM is significantly better than PPO"] == verdict
    assert found["car_racing: POEM is significantly better than PPO"] == "not tested at this scale"


@pytest.mark.parametrize(
    ("ours", "verdict"), [(90, "ours is below"), (93, "within our interval"), (99, "ours is above")]
)
def test_a_published_mean_is_placed_against_our_interval(tmp_path, ours, verdict):
    finding = findings.load(ROOT / "docs/results/poem")["mountain_car"]
    seeds = finding.tables["seeds"]
    seeds["return"] = ours + seeds["seed"] - 4.5  # 93.52 is within each range but the last
    poem_page.write({"mountain_car": finding}, tmp_path)
    assert verdicts(tmp_path)["mountain_car: POEM's mean return"] == verdict
