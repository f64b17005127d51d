"""Tuning studies: Optuna suggests settings, and the launcher trains them."""

STUDY = "study.db"
