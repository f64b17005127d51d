defaults:
  - gym
  - _self_

name: bsuite_catch
id: held_out:Catch-v0
