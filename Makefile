PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FLOORS := $(VENV)-floors
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo paper test manual lint floors bench install

demo: install
	$(BIN)/qpg run demo
	$(BIN)/qpg forecast demo --horizon 10 --set name=demo-forecast

# DATA=DIR reads five.csv and twenty.csv from DIR instead of asking Yahoo.
paper: install
	$(BIN)/qpg reproduce $(if $(DATA),--data "$(DATA)")

test: $(VENV)/.dev
	$(PYTEST) -m "not manual"

manual: $(VENV)/.dev
	$(PYTEST) -m manual tests/test_docs.py

# PARTS="fitting sampling" measures only those, and rewrites only their tables.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(PARTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo with every dependency at the lowest version that pyproject.toml allows.
floors: $(FLOORS)/.installed
	$(FLOORS)/bin/qpg run demo --runs-dir $(FLOORS)/runs
	$(FLOORS)/bin/qpg verify demo --runs-dir $(FLOORS)/runs
	$(FLOORS)/bin/python -c "import arch, optax, pebble, yfinance; from qpg_cli import PhotonicGenerator"

install: $(VENV)/.base

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,strawberryfields,cluster]'
	touch $@ $(VENV)/.base

$(VENV)/.bench: $(VENV)/.dev
	$(INSTALL) '.[bench]'
	touch $@

$(FLOORS)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(FLOORS)
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\([^"]*\)".*/\1==\2/p' pyproject.toml > $(FLOORS)/floors.txt
	$(FLOORS)/bin/python -m pip install --quiet --no-compile --constraint $(FLOORS)/floors.txt --editable .
	touch $@
