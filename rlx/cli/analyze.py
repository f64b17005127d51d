"""rlx-analyze: statistics and a report from run folders, sweep folders or CSV files."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from rlx.errors import exit_on_error


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="rlx-analyze",
        description="Test whether algorithms differ from a baseline, and write a report.",
    )
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a run folder, a folder of them, or a CSV file with algorithm, env, seed and return",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("outputs/analysis"),
        metavar="DIR",
        help="where the report, tables and figures go (default: %(default)s)",
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="an algorithm or a whole label (default: ppo, else ga, else kl_ppo, else the first)",
    )
    parser.add_argument(
        "--unit",
        choices=("seed", "episode"),
        default="seed",
        help="what counts as one sample; episodes say nothing about training (default: seed)",
    )
    arguments = parser.parse_args(argv)

    from rlx.analysis import analyze  # takes seconds to import, which --help should not wait for

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal
    with exit_on_error():
        print(analyze(arguments.paths, arguments.out, arguments.baseline, arguments.unit))
