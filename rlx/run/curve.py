"""Evaluation during training: evaluations.csv.

Its rows are step 0, the first update at or after each multiple of `eval.every_steps`, and the end.
"""

import statistics
from pathlib import Path

from rlx import records
from rlx.agent import Agent
from rlx.config import RunConfig
from rlx.envs.make import has_independent_instances
from rlx.run import checkpoints
from rlx.run.logs import Logs
from rlx.run.stored import Evaluation, evaluate_agent
from rlx.run.tables import Table


class Curve:
    """Scores each policy at once, or keeps it in a file until training has closed its envs.

    A user's env gets the latter, since a second instance could disturb the one in training.
    """

    def __init__(self, config: RunConfig, folder: Path, logs: Logs, env_steps: int) -> None:
        self.config, self.logs, self.waiting = config, logs, folder / records.POLICIES
        self.every = config.eval.every_steps
        path = folder / records.EVALUATIONS
        # A row at this very step may be the end of a smaller budget. If it is due, it comes again.
        self.table = Table(path, env_steps - 1) if self.every or path.exists() else None
        for step, policy in self._waiting_policies():
            if step >= env_steps:
                policy.unlink()
        steps = [step for step, _ in self._waiting_policies()]
        if self.table and self.table.last_step is not None:
            steps.append(self.table.last_step)
        self.last_step = max(steps, default=None)

    def is_due(self, env_steps: int) -> bool:
        if not self.every:
            return False
        return self.last_step is None or env_steps // self.every > self.last_step // self.every

    def add(self, env_steps: int, agent: Agent) -> None:
        self.last_step = env_steps
        if has_independent_instances(self.config.env):
            self._score(env_steps, Agent.from_state_dict(agent.state_dict()))
        else:
            self.waiting.mkdir(exist_ok=True)
            checkpoints.write(self.waiting / f"{env_steps}.pt", {"agent": agent.state_dict()})

    def complete(self, env_steps: int, final: Evaluation) -> None:
        if self.table is None:
            return
        for step, path in self._waiting_policies():
            if self.table.last_step is None or step > self.table.last_step:
                self._score(step, Agent.from_state_dict(checkpoints.read(path)["agent"]))
            path.unlink()
        if self.waiting.exists():
            self.waiting.rmdir()
        self._write(env_steps, final)

    def close(self) -> None:
        if self.table:
            self.table.close()

    def _score(self, env_steps: int, agent: Agent) -> None:
        config = self.config
        self._write(env_steps, evaluate_agent(agent, config.env, config.eval, config.seed))

    def _write(self, env_steps: int, evaluation: Evaluation) -> None:
        assert self.table
        row = {
            "env_steps": env_steps,
            "return_mean": evaluation.mean,
            "return_std": evaluation.std,
            "length_mean": statistics.fmean(outcome.length for outcome in evaluation.outcomes),
            "episodes_capped": evaluation.capped,
        }
        self.table.add(row)
        self.table.sync()
        self.logs.add_scalars(row, "eval/")

    def _waiting_policies(self) -> list[tuple[int, Path]]:
        return sorted((int(path.stem), path) for path in self.waiting.glob("[0-9]*.pt"))
