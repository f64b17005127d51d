# @package hydra.sweeper
seeds: range(3)
