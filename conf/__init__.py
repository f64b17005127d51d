"""The config groups, installed as the package `rlx.conf`."""
