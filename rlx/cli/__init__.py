"""The commands. With `rlx.sweeps`, the only code that knows Hydra."""
