"""Counts the episodes of a simulator that steps all its envs at once."""

import numpy as np

from rlx.envs.vector import Finished


class Tally:
    def __init__(self, num_envs: int) -> None:
        self.in_flight = np.zeros((2, num_envs))  # each env's return and length so far

    def add(self, rewards: np.ndarray, steps: np.ndarray, over: np.ndarray) -> Finished:
        """Arrays (steps, envs): raw rewards, the simulator's steps, and where an episode ended."""
        num_envs = over.shape[1]
        # A row for each env, from what it carries over to a zero, end to end. An episode is the
        # stretch between two cuts, and so is what each env carries on.
        padding = np.zeros((2, 1, num_envs))
        rows = np.concatenate([self.in_flight[:, None], [rewards, steps], padding], 1).mT
        cuts = np.zeros(rows.shape[1:], bool)
        cuts[:, 0], cuts[:, 2:] = True, over.T
        sums = np.add.reduceat(rows.reshape(2, -1), np.flatnonzero(cuts), axis=1)
        last = cuts.sum(1).cumsum() - 1
        self.in_flight = sums[:, last]
        envs, ends = over.T.nonzero()
        return Finished.of(np.vstack([np.delete(sums, last, 1), ends * num_envs + envs]).T)
