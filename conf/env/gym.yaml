defaults:
  - /schema/env@_here_
  - _self_

# Any Gymnasium env: env=gym env.id=my_module:MyEnv-v0 +env.kwargs.size=8
id: ???
wrappers: auto  # none, but for the usual preprocessing of an ALE/… game
