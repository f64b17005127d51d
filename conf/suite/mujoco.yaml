envs: [hopper, walker2d, half_cheetah, ant, humanoid]
