PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup train test lint bench papers paper-genetic paper-poem paper-cppo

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

# ONLY=ppo,peers picks sections.
bench: setup
	$(BIN)/python -m scripts.bench $(ONLY)

SCALE ?= full
PAPER_OPTIONS = --scale '$(SCALE)' $(if $(ENVS),--envs '$(ENVS)') $(if $(JOBS),--jobs '$(JOBS)') \
	$(if $(OUT),--out '$(OUT)') $(if $(PUBLISH),--publish)

papers: paper-genetic paper-poem paper-cppo

paper-genetic paper-poem paper-cppo: paper-%: setup
	$(BIN)/python -m scripts.papers $* $(PAPER_OPTIONS)
