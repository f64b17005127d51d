import itertools

import numpy as np
import pytest

from rlx import records
from rlx.analysis import analyze, figures


@pytest.fixture
def sweep(tmp_path):
    return tmp_path / "sweep"


@pytest.fixture
def write_runs(sweep):
    """Write a run folder for each score, or a failed one for None; `settings` has dotted keys."""
    numbers = itertools.count()

    def write(algorithm, scores, env="cartpole", settings=None, under="", first_seed=0, **result):
        folders = []
        for seed, score in enumerate(scores, first_seed):
            folder = sweep / under / f"{next(numbers):03}"
            folder.mkdir(parents=True)
            config = {"seed": seed, "steps": 3000, "threads": 1 + seed}
            config |= {"env": {"name": env}, "algorithm": {"name": algorithm}}
            for key, value in (settings or {}).items():
                *parents, name = key.split(".")
                section = config
                for parent in parents:
                    section = section.setdefault(parent, {})
                section[name] = value
            records.write_config(folder, config)
            identity = {"algorithm": algorithm, "env": env, "seed": seed, "code": {}}
            outcome = {"env_steps": config["steps"], "eval_return_mean": score}
            outcome["status"] = "failed" if score is None else "finished"
            records.write_result(folder, identity | outcome | result)
            folders.append(folder)
            if score is None:
                continue
            (folder / records.PROGRESS).write_text(
                "env_steps,episodes,seconds,return_mean\n"
                f"1000,0,0.1,\n2000,5,0.2,1\n{3000 + seed},9,0.3,{score}\n"
            )
            (folder / records.EVALUATION).write_text(
                "episode,seed,return,length,capped\n"
                + "".join(f"{i},{i},{r},9,False\n" for i, r in enumerate(score + np.r_[-1, 0, 1]))
            )
        return folders

    return write


@pytest.fixture
def write_csv(tmp_path):
    def write(text, name="results.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def drawn(monkeypatch):
    """The figures of each report, which are kept here instead of being rendered: that is slow."""
    kept = []
    monkeypatch.setattr(figures, "render", lambda figure: kept.append(figure) or {"png": b""})
    return kept


@pytest.fixture
def report(sweep, out, drawn):
    return lambda *paths, **options: analyze(paths or [sweep], out, **options)
