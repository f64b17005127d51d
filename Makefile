# The release in .python-version if it is installed, since Atari needs it. Else the default one.
PYTHON ?= $(shell for name in python$$(cat .python-version) python3; do \
	$$name -c '' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# Named after the interpreter, so that a .venv from another one is built again.
INSTALLED := .venv/.installed-$(shell $(PYTHON) -c \
	'import sys, zlib; print(zlib.crc32(sys.version.encode()))')

.PHONY: setup envpool lock train test quick lint bench papers paper-genetic paper-poem paper-cppo

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit("rlx needs Python 3.14 or later." * (sys.version_info < (3, 14)) or 0)'
	test -e $@ || $$($(PYTHON) -c 'import sys; print(sys._base_executable)') -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints requirements.lock --editable '.[dev]'
	touch $@

# Moves every library to its latest release.
lock:
	$(BIN)/uv pip compile --quiet --universal --all-extras --upgrade --no-annotate \
		--custom-compile-command 'make lock' --output-file requirements.lock pyproject.toml

train: setup
	$(BIN)/python train.py

test: setup
	$(PYTEST)

quick: setup
	$(PYTEST) -m 'not slow'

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
	$(if $(SEEDS),--seeds '$(SEEDS)') $(if $(OUT),--out '$(OUT)') $(if $(PUBLISH),--publish)

papers: paper-genetic paper-poem paper-cppo

# CarRacing's protocol runs on EnvPool, which is too large for `setup`.
paper-poem: $(if $(findstring car_racing,$(or $(ENVS),car_racing)),envpool)

envpool: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.lock envpool

paper-genetic paper-poem paper-cppo: paper-%: setup
	$(BIN)/python -m scripts.papers $* $(PAPER_OPTIONS)
