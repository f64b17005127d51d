defaults:
  - gym
  - _self_

name: minigrid_door_key
id: minigrid:MiniGrid-DoorKey-5x5-v0
wrappers:
  - _target_: minigrid.wrappers.ImgObsWrapper
