"""`rlx-train`: the one Hydra entry point."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from rlx.cli import composition
from rlx.cli.hydra_errors import plain_hydra_errors
from rlx.envs.make import check_env
from rlx.errors import exit_on_error
from rlx.run.folder import finished_result


def main() -> None:
    composition.register()
    sys.argv[1:] = map(composition.keep_text, sys.argv[1:])
    sys.path.append(str(Path.cwd()))  # for the user's own envs and learners
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, for rlx to word
    _show_notices()
    with exit_on_error(), plain_hydra_errors():
        hydra.main(config_path="pkg://rlx.conf", config_name="config")(job)()


def job(composed: DictConfig) -> None:
    config = composition.run_config(composed)
    folder = Path(HydraConfig.get().runtime.output_dir)
    result = finished_result(config, folder)
    if result:
        print("This run had already finished.")
    else:
        check_env(config.env)
        from rlx.run.training import train  # imports torch, which errors should not wait for

        result = train(config, folder)
    print(_summary(result, config.eval.episodes))
    print(f"Run folder: {folder}")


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
