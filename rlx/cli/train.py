"""`rlx-train`: the one Hydra entry point."""

import io
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from rlx.cli import composition
from rlx.cli.hydra_errors import plain_hydra_errors
from rlx.errors import RlxError, exit_on_error
from rlx.run.folder import locked, plan_run
from rlx.run.signals import answer_while_stuck, immediate_signals
from rlx.sweeps.resolving import run_config

_STARTED = time.time()


def main() -> None:
    composition.register()
    is_sweep = bool({"-m", "--multirun"} & set(sys.argv))
    sys.argv[1:] = composition.for_hydra(sys.argv[1:], is_sweep)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, for rlx to word
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal
    _show_notices()
    answer_while_stuck()
    with exit_on_error(), plain_hydra_errors():
        hydra.main(config_path="pkg://rlx.conf", config_name="config")(job)()


def job(composed: DictConfig) -> None:
    """A run without `-m`. A sweep's jobs go to `rlx.sweeps.worker`."""
    folder = Path(HydraConfig.get().runtime.output_dir)
    # Hydra would add a line of its own to an error that it catches.
    with exit_on_error(), immediate_signals(), _removed_if_unused(folder):
        composition.refuse_in_single_run(composed)
        config = run_config(composed)
        plan = plan_run(config, folder)
        if plan.stored and plan.action == "skip":
            result = plan.stored.result
            print(*plan.notices, "This run had already finished.", sep="\n")
        else:
            from rlx.envs.make import check_env

            check_env(plan.config.env)
            from rlx.run.training import train_as_it_is  # errors should not wait for torch

            result = train_as_it_is(config, folder)
    print(_summary(result, plan.config.eval.episodes))
    print(f"Run folder: {folder}")


@contextmanager
def _removed_if_unused(folder: Path) -> Iterator[None]:
    """Hydra makes the folder before rlx can check the config."""
    is_new = folder.stat().st_mtime >= _STARTED and not any(folder.iterdir())
    try:
        yield
    finally:
        if is_new:
            with suppress(RlxError, OSError), locked(folder):
                contents = list(folder.iterdir())
                if len(contents) == 1:  # the lock
                    contents[0].unlink()
                    folder.rmdir()


def _show_notices() -> None:
    logger = logging.getLogger("rlx")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _summary(result: dict[str, Any], episodes: int) -> str:
    lines = [
        f"Trained for {result['env_steps']:,} steps in {result['train_seconds']:.1f} s "
        f"({result['backend']}).",
        f"Evaluation return: {result['eval_return_mean']:.2f} "
        f"(standard deviation {result['eval_return_std']:.2f}, {episodes} episodes)",
    ]
    if result["eval_episodes_capped"]:
        lines.append(f"{result['eval_episodes_capped']} episodes were cut at eval.max_steps.")
    if result.get("exact_return") is not None:
        lines.append(f"Exact return: {result['exact_return']:.5f}")
    return "\n".join(lines)
