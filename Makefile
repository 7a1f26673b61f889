PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo paper test manual lint bench install

demo: install
	$(BIN)/qpg run demo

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
