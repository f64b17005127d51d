# A control: the trigger fires, but no mutation is kept. Only the bonus then sets it apart from PPO.
defaults:
  - poem_unbounded
  - _self_

name: poem_rejecting
candidates: 0
