# @package _global_
# The comparison that decides the POEM paper's claims: every arm has the same seeds and shared
# settings, which `-cd STUDY -cn best` takes from PPO's poem_tuning. The arms are both readings of
# the bonus's gradient, the control without mutations, and rlx's default.
defaults:
  - poem_table1
  - _self_

hydra:
  sweeper:
    params:
      algorithm: ppo,poem_unbounded,poem_detached,poem_rejecting,poem
