"""Draws a FrozenLake policy as arrows on the lake's grid."""

from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import FrozenLakeEnv

from rlx.agent import Agent

# Gymnasium's actions (left, down, right, up) as steps of column and row.
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
TILES = {
    b"S": ("start", "#fde9a9"),
    b"F": ("ice", "#e3f1fb"),
    b"H": ("hole", "#3d4a57"),
    b"G": ("goal", "#6cc08b"),
}


def lake_of(env: gym.Env) -> np.ndarray | None:
    """The tiles, if this is a FrozenLake whose wrappers leave its spaces alone."""
    lake = env.unwrapped
    if not isinstance(lake, FrozenLakeEnv):
        return None
    tiles = np.asarray(lake.desc)
    spaces = gym.spaces.Discrete(tiles.size), gym.spaces.Discrete(len(MOVES))
    return tiles if (env.observation_space, env.action_space) == spaces else None


def draw_policy(path: Path, lake: np.ndarray, agent: Agent, title: str) -> None:
    # Only now, so that training does not wait for Matplotlib.
    from matplotlib.colors import to_rgb
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    figure = Figure(figsize=(5, 5.4))
    panel = figure.add_axes((0.05, 0.1, 0.9, 0.82))
    colours = [[to_rgb(TILES.get(tile, TILES[b"F"])[1]) for tile in row] for row in lake]
    panel.pcolormesh(np.array(colours), edgecolors="white")
    rows, columns = np.nonzero(~np.isin(lake, [b"H", b"G"]))
    moves = 0.55 * MOVES[[agent.act(state) for state in rows * lake.shape[1] + columns]]
    centres = columns + 0.5, rows + 0.5
    panel.quiver(*centres, *moves.T, pivot="middle", angles="xy", units="x", scale=1, width=0.05)
    panel.set(aspect="equal", ylim=(len(lake), 0))
    panel.set_axis_off()
    panel.set_title(title, parse_math=False)
    legend = [Patch(color=colour, label=name) for name, colour in TILES.values()]
    figure.legend(handles=legend, loc="lower center", ncols=len(legend), frameon=False)
    figure.savefig(path, dpi=100)
