"""Textbook PPO beside SBX and rejax, on one core. Their compilation is not counted, nor is ours."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rlx.config import EnvConfig, PPOConfig
from scripts.bench.timing import ROOT, Row, in_turns, one_core, rlx_rate

PROGRAMS = Path(__file__).with_name("peer_envs")
ROUNDS = 5


class Case(NamedTuple):
    env_id: str
    envs: int
    steps: int
    target: float


CASES = {
    "sbx": [Case("LunarLanderContinuous-v3", 1, 4096, 5), Case("BipedalWalker-v3", 1, 4096, 3.5)],
    "rejax": [
        Case(env_id, envs, 65_536, target)
        for envs, target in [(16, 1), (1, 0.5)]
        for env_id in ("CartPole-v1", "MountainCarContinuous-v0")
    ],
}


def python_of(peer: str) -> Path:
    """Each peer has a virtual environment of its own, which keeps JAX out of the project's."""
    python = ROOT / ".peers" / peer / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    install = ["-m", "pip", "install", "--quiet", "--requirement", PROGRAMS / f"{peer}.txt"]
    subprocess.run([python, *install], check=True)
    return python


def compare(peer: str, process: subprocess.Popen, case: Case) -> Row:
    def their_rate() -> float:
        print(case.env_id, case.envs, case.steps, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    env = EnvConfig(id=case.env_id, num_envs=case.envs)
    ours, theirs = in_turns(ROUNDS, lambda: rlx_rate(env, PPOConfig(), case.steps), their_rate)
    rates = f"{ours:,.0f} steps/s against {theirs:,.0f}"
    what = f"{case.env_id} × {case.envs} against {peer} ({rates})"
    return what, ours / theirs, f"at least {case.target}×"


def measure() -> Iterator[Row]:
    for peer, cases in CASES.items():
        command = [python_of(peer), PROGRAMS / f"time_{peer}.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with one_core(), subprocess.Popen(command, **pipes) as process:
            yield from (compare(peer, process, case) for case in cases)
