# As in the authors' code, the bonus has no gradient. Only mutation then sets it apart from PPO.
defaults:
  - poem_unbounded
  - _self_

name: poem_detached
learner: rlx.policy_gradient.poem.DetachedPOEM
