"""A long protocol a few seeds at a time. No verdict is drawn until all of them are in."""

import shutil

import pandas as pd

from rlx.errors import RlxError
from rlx.sweeps.naming import stem_of
from scripts.papers import findings
from scripts.papers.findings import Finding
from scripts.papers.protocol import Outcome, Study


def check(study: Study, seeds: int) -> None:
    if study.part and not seeds:
        raise RlxError(f"{study.env} takes minutes, and is run whole. Leave out SEEDS.")
    if not set(study.part) <= set(range(seeds)):
        raise RlxError(f"The seeds of {study.env} are 0 to {seeds - 1}.")


def store(study: Study, outcome: Outcome, seeds: int) -> list[int]:
    """Give the page this env's tables, or else return the seeds that they still lack."""
    finding = findings.describe(study, outcome)
    if study.part:
        stored = _keep(study, finding, outcome)
        if missing := [seed for seed in range(seeds) if str(seed) not in stored]:
            return missing
        finding = _joined([stored[str(seed)] for seed in range(seeds)])
    findings.write(finding, study.page / "data" / study.env)
    if study.part:
        shutil.rmtree(study.parts)
    return []


def _keep(study: Study, finding: Finding, outcome: Outcome) -> dict[str, Finding]:
    """Store this part's seeds, and return all that are stored."""
    arms = " ".join(sorted({str(stem_of(run.folder)) for run in outcome.runs}))
    for seed in study.part:
        tables = {
            name: table[table["seed"] == seed] if "seed" in table else table
            for name, table in finding.tables.items()
        }
        findings.write(Finding(tables, finding.about | {"arms": arms}), study.parts / str(seed))
    stored = findings.read_all(study.parts)
    protocol = arms, outcome.extent  # an arm's name leaves out its budget
    if others := [s for s, p in stored.items() if (p.about["arms"], p.about["runs"]) != protocol]:
        raise RlxError(
            f"In {study.parts}, these seeds were run with other settings: {', '.join(others)}. "
            "Run them again."
        )
    return stored


def _joined(parts: list[Finding]) -> Finding:
    """A table that has no seeds comes from the first part."""
    tables = dict(parts[0].tables)
    for name in [name for name, table in tables.items() if "seed" in table]:
        rows = pd.concat(part.tables[name] for part in parts)
        tables[name] = rows.sort_values("algorithm", kind="stable")
    about = {key: words for key, words in parts[0].about.items() if key != "arms"}
    for key in ("commit", "hardware"):
        named = {words for part in parts for words in part.about[key].split(", ")}
        about[key] = ", ".join(sorted(named))
    return Finding(tables, about)
