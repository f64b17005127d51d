"""`rlx-evaluate`: scores, films or exports a stored run."""

import argparse
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlx import records
from rlx.errors import RlxError, exit_on_error

if TYPE_CHECKING:
    from rlx.agent import Agent


def main() -> None:
    parser = argparse.ArgumentParser(prog="rlx-evaluate", description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("--episodes", type=int, metavar="N", help="default: as many as the run's")
    parser.add_argument("--video", type=Path, metavar="FILE", help="film one episode: .gif or .mp4")
    parser.add_argument("--export", type=Path, metavar="FILE", help="a .pt2 that runs without rlx")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    sys.path.append(str(Path.cwd()))  # for the user's own env modules
    with exit_on_error():
        _run(arguments.run, arguments.episodes, arguments.video, arguments.export)


def _run(folder: Path, episodes: int | None, video: Path | None, export: Path | None) -> None:
    config = records.read_config(folder)
    if export and export.suffix != ".pt2":
        raise RlxError(f"--export {export}: the file's name must end in .pt2")
    if video and video.suffix.lower() not in (".gif", ".mp4"):
        raise RlxError(f"--video {video}: the file's name must end in .gif or .mp4")
    for target in filter(None, (video, export)):
        target.parent.mkdir(parents=True, exist_ok=True)

    from rlx.run import stored  # imports torch, which the checks above should not wait for
    from rlx.run.video import film

    agent = stored.load(folder)
    if export:  # first, since it needs no env
        agent.export(export)
        print(f"Policy: {export}, called as {_signature(agent)}")
        if steps := _left_to_the_caller(config["env"]):
            print(f"It acts as trained only if you {' and '.join(steps)}.")
    if video:
        film(folder, video, agent)
        print(f"Video: {video}")
    evaluation = stored.evaluate(folder, episodes, agent=agent)
    print(
        f"eval_return_mean: {evaluation.mean:.10g} (standard deviation {evaluation.std:.4g}, "
        f"{len(evaluation.outcomes)} episodes)"
    )
    if evaluation.capped:
        print(
            f"{evaluation.capped} of them were cut at eval.max_steps={config['eval']['max_steps']}."
        )


def _signature(agent: Agent) -> str:
    mask = ", mask" * (agent.observations.mask_source in ("info", "method"))
    if size := agent.network.state_size:
        return f"action, state = policy(observation{mask}, state), from torch.zeros({size})"
    return f"action = policy(observation{mask})"


def _left_to_the_caller(env: dict[str, Any]) -> list[str]:
    steps = [f"wrap the env in {wrapper['_target_']}" for wrapper in env["wrappers"]]
    if env["action_repeat"] > 1:
        steps.append(f"hold each action for {env['action_repeat']} steps")
    return steps
