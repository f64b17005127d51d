# Runs a grid, or a study when `tuning` is chosen. See docs/sweeps.md.
defaults:
  - sampler: batched_tpe
  - _self_

_target_: rlx.sweeps.sweeper.RlxSweeper
params: {} # a file's grid, such as `algorithm: ppo,poem`
seeds: null # set by the `seeds` group
report: true
baseline: null
dry_run: false
