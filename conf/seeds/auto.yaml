# @package hydra.sweeper
# Five seeds at a time, until each comparison has a verdict or there are hydra.sweeper.most_seeds.
seeds: auto
