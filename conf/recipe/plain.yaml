# @package _global_
# The textbook settings: the typed configs' own defaults, with nothing added.
