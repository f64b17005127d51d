# These had no part in choosing the default recipe.
envs: [Reacher-v5, InvertedDoublePendulum-v5, Taxi-v4, minatar_breakout, bsuite_catch, minigrid_door_key]
