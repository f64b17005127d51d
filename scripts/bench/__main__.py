"""`make bench`: every figure is taken beside its yardstick in the same run. Use an idle machine."""

import argparse
import importlib
import os

SECTIONS = (
    *("ppo", "peers", "simulators", "zoo", "variants", "models", "genetic", "phases"),
    *("process", "startup", "storage", "curve", "sweeps", "analysis"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default=",".join(SECTIONS), help="sections, by commas")
    sections = parser.parse_args().only.split(",")
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"unknown sections {sorted(unknown)}; there are {', '.join(SECTIONS)}")
    os.environ["OMP_NUM_THREADS"] = "1"  # before torch and NumPy start their pools
    for section in sections:
        print(f"\n| {section} | measured | target |\n|---|---|---|", flush=True)
        for what, figure, target in importlib.import_module(f"scripts.bench.{section}").measure():
            print(f"| {what} | {figure:.3g} | {target} |", flush=True)


if __name__ == "__main__":
    main()
