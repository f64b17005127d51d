"""Grids and tuning studies, run through Hydra's launchers."""
