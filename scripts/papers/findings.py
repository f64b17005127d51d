"""Stores each env's small tables beside the page, so that envs can be run at different times."""

import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rlx.errors import RlxError
from scripts.papers.protocol import Outcome, Study

ABOUT = "about.json"


class Finding(NamedTuple):
    tables: dict[str, pd.DataFrame]
    about: dict[str, str]  # how it was obtained

    @property
    def is_full(self) -> bool:
        return self.about["scale"] == "full"


def describe(study: Study, outcome: Outcome) -> Finding:
    if outcome.tables["seeds"].duplicated(["algorithm", "seed"]).any():
        raise RlxError(f"{study.folder} also holds runs with other settings. Give another OUT.")
    results = [run.result for run in outcome.runs]
    simulators = {run.settings("env")["simulator"] for run in outcome.runs}
    machines = {f"{r['cpu']} ({r.get('device', 'cpu')})" for r in results}
    about = {
        "scale": study.scale,
        "runs": outcome.extent,
        "simulator": ", ".join(sorted(simulators)),
        "command": f"make paper-{study.paper} ENVS={study.env} SCALE={study.scale}",
        "commit": ", ".join(sorted({(r["git_commit"] or "unknown")[:7] for r in results})),
        "hardware": ", ".join([*sorted(machines), "one thread a run"]),
    }
    return Finding(outcome.tables, about)


def write(finding: Finding, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in finding.tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.6g")
    (folder / ABOUT).write_text(json.dumps(finding.about, indent=2) + "\n", "utf-8")


def read_all(folder: Path) -> dict[str, Finding]:
    return {
        about.parent.name: Finding(
            {path.stem: pd.read_csv(path) for path in about.parent.glob("*.csv")},
            json.loads(about.read_bytes()),
        )
        for about in sorted(folder.glob(f"*/{ABOUT}"))
    }


def load(page: Path) -> dict[str, Finding]:
    if not (findings := read_all(page / "data")):
        raise RlxError(f"{page} holds no results yet.")
    return findings
