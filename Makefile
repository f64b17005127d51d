PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup train test lint bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

train: setup
	$(BIN)/python train.py

test: setup
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY=ppo,ga picks sections.
bench: setup
	$(BIN)/python -m scripts.bench $(ONLY)
