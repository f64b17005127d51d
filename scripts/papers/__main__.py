"""Runs one paper's protocol, and writes a page that sets its claims beside our results."""

import argparse
import importlib
from pathlib import Path

import joblib

from rlx.errors import RlxError, exit_on_error, suggestion
from scripts.papers import findings
from scripts.papers.protocol import ROOT, SCALES, Study

PAPERS = ("genetic", "poem", "cppo")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.papers", description=__doc__)
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("--scale", choices=SCALES, default="full")
    parser.add_argument("--envs", help="some of the paper's envs, by commas")
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    parser.add_argument("--out", type=Path, default=Path("outputs/papers"))
    parser.add_argument("--publish", action="store_true", help="write the page into docs/results/")
    parser.add_argument("--page-only", action="store_true", help="redraw from the stored tables")
    arguments = parser.parse_args()
    protocol = importlib.import_module(f"scripts.papers.{arguments.paper}")
    folder = arguments.out.resolve() / arguments.paper / arguments.scale
    page = ROOT / "docs/results" / arguments.paper if arguments.publish else folder

    with exit_on_error():
        if arguments.jobs < 1:
            raise RlxError("JOBS must be at least 1.")
        envs = arguments.envs.split(",") if arguments.envs else list(protocol.ENVS)
        for env in set(envs) - set(protocol.ENVS):
            raise RlxError(
                f"This paper has no env '{env}'.{suggestion(env, protocol.ENVS)} "
                f"It has {', '.join(protocol.ENVS)}."
            )
        studies = [
            Study(arguments.paper, env, arguments.scale, folder / env, arguments.jobs)
            for env in envs
            if not arguments.page_only
        ]
        minutes = {study.env: protocol.seconds(study) / study.jobs / 60 for study in studies}
        if minutes:
            each = ", ".join(f"{env} {time:,.0f}" for env, time in minutes.items())
            print(
                f"Expected time from scratch: about {sum(minutes.values()):,.0f} minutes with "
                f"{arguments.jobs} jobs ({each}). The same command resumes.",
                flush=True,
            )
        for study in studies:
            findings.store(study, protocol.run(study), page)
        writer = importlib.import_module(f"scripts.papers.{arguments.paper}_page")
        print(writer.write(findings.load(page), page))


if __name__ == "__main__":
    main()
