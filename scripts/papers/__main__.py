"""Runs one paper's protocol, and writes a page that sets its claims beside our results."""

import argparse
import importlib
from pathlib import Path
from types import ModuleType

import joblib

from rlx.errors import RlxError, exit_on_error, suggestion
from scripts.papers import findings, parts
from scripts.papers.protocol import ROOT, SCALES, Study

PAPERS = ("genetic", "poem", "cppo")


def seed_list(text: str) -> tuple[int, ...]:
    return tuple(sorted({int(seed) for seed in text.split(",")}))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.papers", description=__doc__)
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("--scale", choices=SCALES, default="full")
    parser.add_argument("--envs", help="some of the paper's envs, by commas")
    parser.add_argument("--seeds", type=seed_list, default=(), help="some of its seeds, by commas")
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    parser.add_argument("--out", type=Path, default=Path("outputs/papers"))
    parser.add_argument("--publish", action="store_true", help="write the page into docs/results/")
    parser.add_argument("--page-only", action="store_true", help="redraw from the stored tables")
    arguments = parser.parse_args()
    paper, scale, jobs = arguments.paper, arguments.scale, arguments.jobs
    protocol = importlib.import_module(f"scripts.papers.{paper}")
    folder = arguments.out.resolve() / paper / scale
    page = ROOT / "docs/results" / paper if arguments.publish else folder

    with exit_on_error():
        if jobs < 1:
            raise RlxError("JOBS must be at least 1.")
        envs = arguments.envs.split(",") if arguments.envs else list(protocol.ENVS)
        for env in set(envs) - set(protocol.ENVS):
            raise RlxError(
                f"This paper has no env '{env}'.{suggestion(env, protocol.ENVS)} "
                f"It has {', '.join(protocol.ENVS)}."
            )
        studies = [
            Study(paper, env, scale, folder / env, jobs, page, arguments.seeds) for env in envs
        ]
        if arguments.page_only or _run(protocol, studies):
            writer = importlib.import_module(f"scripts.papers.{paper}_page")
            print(writer.write(findings.load(page), page))


def _run(protocol: ModuleType, studies: list[Study]) -> bool:
    """Whether the page has gained an env."""
    cores, minutes = min(studies[0].jobs, joblib.cpu_count()), {}
    for study in studies:
        parts.check(study, seeds := protocol.separable_seeds(study))
        share = len(study.part) / seeds if study.part else 1
        minutes[study.env] = share * protocol.seconds(study) / cores / 60
    each = ", ".join(f"{env} {time:,.0f}" for env, time in minutes.items())
    print(
        f"Expected time from scratch: about {sum(minutes.values()):,.0f} minutes with "
        f"{cores} at a time ({each}). The same command resumes.",
        flush=True,
    )
    gained = False
    for study in studies:
        missing = parts.store(study, protocol.run(study), protocol.separable_seeds(study))
        if missing:
            print(f"\nStored in {study.parts}. Still to run: SEEDS={','.join(map(str, missing))}")
        gained |= not missing
    return gained


if __name__ == "__main__":
    main()
