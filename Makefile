PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PROGRAMS := $(CURDIR)/build/programs
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-full lint proto bench clean

demo: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/assay score examples/rollouts.jsonl -o build/results.jsonl
	@echo "The results are in build/results.jsonl. The first:"
	@head -n 1 build/results.jsonl

test: lint
	@scripts/install-programs quick
	$(BIN)/pytest -n 2 -m "not heavy"

test-full: $(VENV)/.dev
	@scripts/install-programs full
	PATH="$(PROGRAMS)/buf/bin:$$PATH" ICARUS_PREFIXES="$(PROGRAMS)/iverilog-12:$(PROGRAMS)/iverilog-13" \
		$(BIN)/pytest -m heavy

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: $(VENV)/.dev
	$(BIN)/python -m grpc_tools.protoc -Iproto -osrc/assay/_remote/reward.binpb assay/v1/reward.proto

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/math_throughput.py $(MATH_TASKS)
	$(BIN)/python benchmarks/streaming.py
	$(BIN)/python benchmarks/service.py

clean:
	rm -rf $(VENV) build

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Assay needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed requirements-dev.txt
	$(PIP) --editable '.[all]' --requirement requirements-dev.txt
	@touch $@

$(VENV)/.bench: $(VENV)/.dev benchmarks/requirements.txt
	$(PIP) --requirement benchmarks/requirements.txt
	@touch $@
