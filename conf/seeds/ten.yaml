# @package hydra.sweeper
seeds: range(10)
