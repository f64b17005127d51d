"""Studies of made-up scores, for the error rates that docs/analysis.md states."""

import copy
from pathlib import Path

import numpy as np

from rlx.analysis.design import looks
from rlx.analysis.findings import find
from rlx.analysis.groups import Group
from rlx.analysis.metrics import Final
from rlx.analysis.runs import Run

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "two-peaked": lambda rng, n: rng.normal(5 * (rng.random(n) < 0.4), 0.3),
}
NO_EPISODES = np.empty(0)


def group(name, scores, env="env", failed=0, looks=()):
    runs = [Run(Path(), name, env, "", score, NO_EPISODES, looks=looks) for score in scores]
    lost = [Run(Path(), name, env, "", problem="failed")] * failed
    return Group(env, name, name, {}, {}, runs, lost)


def findings(groups, margin=None):
    return find(groups, [Final()], margin=margin)[0]


def until_a_verdict(baseline, scores, margin=None):
    """The last comparison of `seeds=auto`, given the scores that its seeds would have."""
    counts = tuple(looks())
    whole = [group("ppo", baseline, looks=counts), group("mine", scores, looks=counts)]
    for seeds in counts:
        groups = [copy.replace(each, runs=each.runs[:seeds]) for each in whole]
        (comparison,) = findings(groups, margin).comparisons
        if comparison.outcome != "inconclusive":
            break
    return comparison
