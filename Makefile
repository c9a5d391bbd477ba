PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench reference

demo: .venv/.uhdn
	$(BIN)/uhdn demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

bench: .venv/.dev
	$(BIN)/python -m benchmarks.build

reference: .venv/.dev
	$(BIN)/python -m tests.reference

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.uhdn: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/.dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -e '.[ray,dev]'
	touch .venv/.uhdn $@
