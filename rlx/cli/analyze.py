"""rlx-analyze: statistics and a report from run folders, other tools' logs or CSV files."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from rlx.errors import RlxError, exit_on_error


def main(argv: Sequence[str] | None = None) -> None:
    options = vars(_parser().parse_args(argv))
    with exit_on_error():
        options["metric"] = options["metric"] or "final"
        options["rename"] = dict(options["rename"])
        for name in ("margin", "threshold"):
            options[name] = _by_env(name, options[name])
        options["columns"] = _by_role(options["columns"])

        from rlx.analysis import analyze  # takes seconds to import, which --help must not wait for

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal
        print(analyze(**options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rlx-analyze",
        description="Test whether algorithms differ from a baseline, and write a report.",
    )
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a folder of runs (rlx, Stable-Baselines3, RL Zoo or TensorBoard), or a CSV file",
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
    parser.add_argument(
        "--normalize",
        type=Path,
        metavar="FILE",
        help="a CSV file with env, low and high: the returns that count as 0 and 1 across envs",
    )
    parser.add_argument("--env", metavar="NAME", help="the env of results that name none")

    repeatable = parser.add_argument_group("options that may be repeated")
    for flag, metavar, text in (
        (
            "--metric",
            "NAME",
            "final, area, steps or a column of progress.csv; the first is primary",
        ),
        ("--margin", "[ENV=]X", "allows the verdict 'equivalent': a difference within ±X"),
        ("--threshold", "[ENV=]X", "also compares the steps taken to reach this return"),
        ("--plot", "COLUMN", "also draws this column of progress.csv across seeds"),
        ("--only", "PATTERN", "keeps only these envs, algorithms or labels"),
        ("--drop", "PATTERN", "leaves out these envs, algorithms or labels"),
    ):
        repeatable.add_argument(flag, action="append", default=[], metavar=metavar, help=text)
    repeatable.add_argument(
        "--rename",
        action="append",
        default=[],
        nargs=2,
        metavar=("OLD", "NEW"),
        help="renames an env, an algorithm or a label",
    )
    repeatable.add_argument(
        "--column",
        action="append",
        default=[],
        dest="columns",
        metavar="ROLE=NAME",
        help="names a CSV file's algorithm, env, seed, return, step or setting column",
    )
    return parser


def _by_env(option: str, texts: Sequence[str]) -> float | dict[str, float] | None:
    values = {}
    for text in texts:
        env, _, number = text.rpartition("=")
        try:
            values[env] = float(number)
        except ValueError:
            raise RlxError(f"--{option} takes a number, or ENV=number, not '{text}'.") from None
    if "" in values and len(texts) > 1:
        raise RlxError(f"Give --{option} once for all envs, or as ENV=number for each.")
    return values.get("", values or None)


def _by_role(texts: Sequence[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for text in texts:
        role, _, name = text.partition("=")
        if not name:
            raise RlxError(f"--column takes ROLE=NAME, such as return=my_score, not '{text}'.")
        columns.setdefault(role, []).append(name)
    return columns
