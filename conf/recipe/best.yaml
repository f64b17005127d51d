# @package _global_
# The best known settings for the chosen env, which each algorithm takes from <family>/best/<env>.yaml.
