"""Loading an Atari game takes as long as 400 steps, so neither a new env nor a seed repeats it."""

import struct
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

ENTRY_POINT = "ale_py.env:AtariEnv"
SPARES = 16  # emulators kept for each of the last two games
USUAL_STICKINESS = 0.25
FRAMES_TO_LET_GO = 24  # of a sticky action, in all but one of 10¹⁴ cases
LENGTH_AT = 24  # where a saved state gives the length of its emulator's part


def borrow_game(settings: str, load: Callable[[], gym.Env]) -> gym.Env:
    """A game as `load` makes it, on the emulator of a closed one if any has these settings.

    Its first reset must be seeded, which leaves nothing of the emulator's past.
    """
    spares = spare_games(settings)
    try:
        original = spares.pop()
    except IndexError:
        original = load().unwrapped
    # Wrappers set a game's attributes, so they get a copy. `copy.copy` would load it again.
    game = object.__new__(type(original))

    def close() -> None:
        if vars(game).pop("ale", None):
            spares.append(original)

    vars(game).update(vars(original), close=close)
    return game


@lru_cache(2)
def spare_games(settings: str) -> deque[gym.Env]:
    return deque(maxlen=SPARES)


def skip_reloads(game: Any) -> None:
    """Make a new game's seeded resets twenty times quicker, with the same result.

    ale-py seeds its sticky actions only by loading the game. That differs from going back to the
    state after the first load in nothing but the generator, which a saved state holds as text.
    """
    ale = game.ale
    loaded = ale.cloneState(include_rng=True)
    before, found, after = loaded.serialize().partition(first := _saved_generator(ale))
    if not found or ale.getFloat("repeat_action_probability") > USUAL_STICKINESS:
        return

    def load_game() -> None:
        generator = _saved_generator(ale)
        state = bytearray(before + generator + after)
        (length,) = struct.unpack_from("<i", state, LENGTH_AT)
        struct.pack_into("<i", state, LENGTH_AT, length + len(generator) - len(first))
        for _ in range(FRAMES_TO_LET_GO):  # the action that is held is no part of a state
            ale.act(0)
        ale.restoreState(type(loaded)(bytes(state)))

    game.load_game = load_game


def _saved_generator(ale: Any) -> bytes:
    """A newly seeded Mersenne Twister, which NumPy's legacy generator is too."""
    _, words, position, *_ = np.random.RandomState(ale.getInt("random_seed") % 2**32).get_state()
    text = " ".join(map(str, [*words, position])).encode()
    return struct.pack("<i", len(text)) + text
