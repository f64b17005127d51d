"""Draws a whole population's episodes from a transition table, without stepping an env."""

from functools import cached_property

import numpy as np

from rlx import seeding
from rlx.envs.episodes import Played
from rlx.evolution.fitness import Draw, Fitness
from rlx.evolution.population import Design, Stack
from rlx.evolution.table import Table
from rlx.networks.network import Network

EPISODES_AT_ONCE = 10_000  # few enough to stay in the cache, whatever the population
ENTRIES_AT_ONCE = 2**18  # of the individuals' own tables, for the same reason
STEPS_AT_ONCE = 10  # between removals of the episodes that have ended


class TableFitness(Fitness):
    def __init__(self, table: Table, network: Network, limit: int | None, cap: int) -> None:
        self.table, self.network = table, network
        self.steps, self._is_capped = limit or cap, limit is None
        self._thresholds = (table.faces.cumsum()[:-1] * (2**32 - 1)).astype(np.uint32)

    @cached_property
    def optimal_return(self) -> float:
        return self.table.optimal_return(self.steps)

    def policies(self, population: np.ndarray) -> np.ndarray:
        """Each individual's action in every state."""
        outputs = Stack(Design.of(self.network), population).outputs_in_every_state()
        masks = self.table.masks
        return (outputs if masks is None else np.where(masks, outputs, -np.inf)).argmax(axis=-1)

    def play(self, population: np.ndarray, draw: Draw) -> Played:
        played = Played.allocate(len(population), draw.episodes)
        entries = self.table.successors[:, 0].size
        count = max(1, min(EPISODES_AT_ONCE // draw.episodes, ENTRIES_AT_ONCE // entries))
        for first in range(0, len(population), count):
            rows = slice(first, first + count)
            rng = seeding.stream(
                draw.seed, draw.purpose, draw.generation, 0 if draw.shared else first
            )
            played.put(rows, self._walk(self.policies(population[rows]), draw, rng))
        return played

    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        return self.table.exact_return(self.policies(individual[None])[0], self.steps)

    def _walk(self, policies: np.ndarray, draw: Draw, rng: np.random.Generator) -> Played:
        shape = len(policies), draw.episodes
        places, successors, rewards = self._chain(policies)
        starts: np.ndarray = rng.choice(
            places.shape[1], (1 if draw.shared else shape[0], shape[1]), p=self.table.start
        )
        at = np.take_along_axis(places, starts, axis=1).ravel()
        live = np.arange(len(at))
        returns, lengths = np.zeros(len(at)), np.zeros(len(at), int)
        for taken in range(0, self.steps, STEPS_AT_ONCE):
            steps = min(STEPS_AT_ONCE, self.steps - taken)
            if draw.shared:
                rolls = self._roll(rng, steps, draw.episodes).take(live % draw.episodes, axis=1)
            else:
                rolls = self._roll(rng, steps, len(live))
            gained, moved = np.zeros(len(live)), np.zeros(len(live), np.uint8)
            for faces in rolls:
                moved += (at != 0).view(np.uint8)
                at += faces
                # The indices are in range, and "clip" is quicker than checking that.
                gained += rewards.take(at, mode="clip")
                at = successors.take(at, mode="clip")
            returns[live] += gained
            lengths[live] += moved
            going = np.flatnonzero(at != 0)
            live, at = live.take(going), at.take(going)
            if not len(live):
                break
        capped = np.zeros(len(returns), bool)
        capped[live] = self._is_capped
        return Played(*(x.reshape(shape) for x in (returns, returns, lengths, capped)))

    def _chain(self, policies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The individuals' Markov chains as one flat table, indexed by a place plus a face.

        Returns each (individual, state)'s place, then the next places and the rewards. Place 0 is
        the end of an episode: it pays nothing, and leads to itself.
        """
        states, actions, faces = self.table.successors.shape
        places = faces * np.arange(1, policies.size + 1).reshape(policies.shape)
        taken = actions * np.arange(states) + policies
        successors, rewards = (
            x.reshape(-1, faces).take(taken, axis=0)
            for x in (self.table.successors, self.table.rewards)
        )
        next_places = (places[:, :1, None] + faces * successors) * (successors != states)
        end = np.zeros(faces, np.intp)
        return places, np.append(end, next_places), np.append(end, rewards)

    def _roll(self, rng: np.random.Generator, steps: int, episodes: int) -> np.ndarray:
        faces = np.zeros(steps * episodes, np.uint8)
        if len(self._thresholds):
            # Raw bits cost a fraction of what uniform floats do.
            bits = rng.bit_generator.random_raw((len(faces) + 1) // 2).view(np.uint32)
            for threshold in self._thresholds:
                faces += (bits[: len(faces)] > threshold).view(np.uint8)
        return faces.reshape(steps, episodes)
