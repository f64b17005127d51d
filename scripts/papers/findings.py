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


def store(study: Study, outcome: Outcome, page: Path) -> None:
    folder = page / "data" / study.env
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in outcome.tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.6g")
    results = [run.result for run in outcome.runs]
    simulators = {run.settings("env")["simulator"] for run in outcome.runs}
    machines = {f"{r['cpu']} ({r.get('device', 'cpu')})" for r in results}
    about = {
        "scale": study.scale,
        "runs": outcome.extent,
        "simulator": ", ".join(sorted(simulators)),
        "command": f"make paper-{study.paper} ENVS={study.env} SCALE={study.scale}",
        "commit": ", ".join(sorted({(r["git_commit"] or "unknown")[:7] for r in results})),
        "hardware": f"{', '.join(sorted(machines))}, one thread a run",
    }
    (folder / ABOUT).write_text(json.dumps(about, indent=2) + "\n", "utf-8")


def load(page: Path) -> dict[str, Finding]:
    findings = {
        about.parent.name: Finding(
            {path.stem: pd.read_csv(path) for path in about.parent.glob("*.csv")},
            json.loads(about.read_bytes()),
        )
        for about in sorted(page.glob(f"data/*/{ABOUT}"))
    }
    if not findings:
        raise RlxError(f"{page} holds no results yet.")
    return findings
