defaults:
  - /schema/env@_here_
  - _self_

name: alien_ram
# The old v0 rules: 2 to 4 frames a step, sticky actions, the minimal action set.
id: ale_py:Alien-v0
kwargs:
  obs_type: ram
max_episode_steps: 10_000
default_steps: 1_000_000
