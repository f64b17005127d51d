defaults:
  - gym
  - _self_

name: minatar_breakout
id: held_out:MinAtar/Breakout-v1
