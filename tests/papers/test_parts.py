"""A protocol that is run a few seeds at a time."""

import pandas as pd
import pytest

from rlx.errors import RlxError
from scripts.papers import findings, parts, poem
from scripts.papers.protocol import Outcome, Run, Study
from tests.support import ROOT

ENV = "lunar_lander_fuel"
WHOLE = findings.load(ROOT / "docs/results/poem")[ENV]


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Stores some of the published seeds, as if they had just been run."""
    monkeypatch.setattr(Run, "settings", lambda *_: {"simulator": "gymnasium"})

    def store(*seeds, commit="a" * 7, digest="0" * 8, extent="all of it", copies=1):
        tables = {
            name: pd.concat([table[table["seed"].isin(seeds)]] * copies)
            for name, table in WHOLE.tables.items()
            if "seed" in table
        }
        tables["cumulative"] = WHOLE.tables["cumulative"].assign(reward=min(seeds))
        run = Run(tmp_path / f"ppo_{digest}_seed0", {"cpu": "Zen", "git_commit": commit})
        study = Study("poem", ENV, "full", tmp_path / "runs", 1, tmp_path, seeds)
        return parts.store(study, Outcome(tables, [run], extent), 10)

    return store


def test_the_page_gets_the_whole_tables_with_the_last_seed(tmp_path, store):
    assert store(7, 8, 9, commit="b" * 7) == [0, 1, 2, 3, 4, 5, 6]
    assert store(0, 1, 2, 7) == [3, 4, 5, 6]
    assert not (tmp_path / "data").exists()
    assert store(3, 4, 5, 6) == []
    joined = findings.load(tmp_path)[ENV]
    for name in ("seeds", "episodes", "learning"):
        whole = WHOLE.tables[name].sort_values("algorithm", kind="stable", ignore_index=True)
        pd.testing.assert_frame_equal(joined.tables[name], whole)
    assert set(joined.tables["cumulative"]["reward"]) == {0}  # the figure shows seed 0
    assert joined.about["commit"] == "aaaaaaa, bbbbbbb"
    assert joined.about.keys() == WHOLE.about.keys()
    assert not list((tmp_path / "parts").rglob("*.csv"))


@pytest.mark.parametrize("other", [{"digest": "f" * 8}, {"extent": "half the steps"}])
def test_seeds_with_other_settings_must_be_run_again(tmp_path, store, other):
    store(0, 1, **other)
    with pytest.raises(RlxError, match="other settings: 0, 1"):
        store(*range(2, 10))
    assert not (tmp_path / "data").exists()
    assert store(0, 1) == []


def test_runs_of_an_earlier_protocol_in_the_same_folder_are_refused(store):
    with pytest.raises(RlxError, match="also holds runs with other settings"):
        store(0, copies=2)


@pytest.mark.parametrize(
    ("env", "seed", "words"),
    [(ENV, 10, "0 to 9"), (ENV, -1, "0 to 9"), (poem.EXPLORING, 0, "run whole")],
)
def test_only_a_protocols_own_seeds_run_apart(tmp_path, env, seed, words):
    study = Study("poem", env, "full", tmp_path, 1, tmp_path, (seed,))
    with pytest.raises(RlxError, match=words):
        parts.check(study, poem.separable_seeds(study))
