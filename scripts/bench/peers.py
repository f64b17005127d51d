"""Textbook PPO beside RLtools, rejax and SBX, on one core. No one's compilation is counted."""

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
    simulator: str = "gymnasium"  # rlx's. RLtools and SBX always step Gymnasium's env.


CAR, STEPS = "MountainCarContinuous-v0", 131_072
CASES = {
    "rltools": [
        Case(env_id, envs, STEPS, target, simulator)
        for simulator, target in [("gymnasium", 1), ("tensor", 1.3)]
        for env_id in (CAR, "Pendulum-v1")
        for envs in (1, 16)
    ],
    "rejax": [
        Case(env_id, envs, STEPS, 1.5, "tensor")
        for env_id in ("CartPole-v1", CAR)
        for envs in (1, 16)
    ],
    "sbx": [Case("LunarLanderContinuous-v3", 1, 4096, 5), Case("BipedalWalker-v3", 1, 4096, 3.5)],
}


def python_of(peer: str) -> Path:
    """Each peer has a virtual environment of its own, which keeps JAX out of the project's."""
    python = ROOT / ".peers" / peer / "bin/python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, python.parents[1]], check=True)
    install = ["pip", "install", "--compile-bytecode", "--requirements", PROGRAMS / f"{peer}.txt"]
    subprocess.run([*uv, *install, "--python", python], check=True, cwd=ROOT)
    return python


def compare(peer: str, process: subprocess.Popen, case: Case) -> Row:
    def their_rate() -> float:
        print(case.env_id, case.envs, case.steps, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    env = EnvConfig(id=case.env_id, num_envs=case.envs, simulator=case.simulator)
    ours, theirs = in_turns(ROUNDS, lambda: rlx_rate(env, PPOConfig(), case.steps), their_rate)
    rates = f"{ours:,.0f} steps/s against {theirs:,.0f}"
    what = f"{case.env_id} × {case.envs} ({case.simulator}) against {peer} ({rates})"
    return what, ours / theirs, f"at least {case.target}×"


def measure() -> Iterator[Row]:
    for peer, cases in CASES.items():
        command = [python_of(peer), PROGRAMS / f"time_{peer}.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with one_core(), subprocess.Popen(command, **pipes) as process:
            yield from (compare(peer, process, case) for case in cases)
