PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-full lint bench clean

demo: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/assay score examples/rollouts.jsonl -o build/results.jsonl
	@echo "The results are in build/results.jsonl. The first:"
	@head -n 1 build/results.jsonl

test: lint
	$(BIN)/pytest -n 2 -m "not heavy"

test-full: $(VENV)/.dev
	$(BIN)/pytest -m heavy

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/math_throughput.py $(MATH_TASKS)
	$(BIN)/python benchmarks/streaming.py

clean:
	rm -rf $(VENV) build

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Assay needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed requirements-dev.txt
	$(PIP) --requirement requirements-dev.txt
	@touch $@

$(VENV)/.bench: $(VENV)/.installed benchmarks/requirements.txt
	$(PIP) --requirement benchmarks/requirements.txt
	@touch $@
