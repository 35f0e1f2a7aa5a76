# Each target sets up what it needs in .venv. Pass a study's options as ARGS="--coins 10".
PYTHON ?= python3
BIN := .venv/bin

.PHONY: dicecoin monopoly test lint bench

dicecoin: .venv/installed
	$(BIN)/python -m studies.dicecoin $(or $(ARGS),--tol 0.01)

monopoly: .venv/installed
	$(BIN)/python -m studies.monopoly $(or $(ARGS),--tol 0.0001)

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mcstats needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed

.venv/installed-bench: benchmarks/requirements.txt .venv/installed
	$(BIN)/pip install --quiet --requirement $<
	@touch $@
