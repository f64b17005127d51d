# Runs a grid, or a study when `tuning` is chosen. See docs/sweeps.md.
defaults:
  - sampler: batched_tpe
  - _self_

_target_: rlx.sweeps.sweeper.RlxSweeper
params: {} # a file's grid, such as `algorithm: ppo,poem`
seeds: null # set by the `seeds` group
most_seeds: null # of seeds=auto; null: 25
most_queued: 1000 # jobs at a time: a Slurm array holds 1,001 unless the site allows more
dry_run: false
report: true
# As the options of rlx-analyze.
baseline: null
metric: null
margin: null
threshold: null
normalize: null
