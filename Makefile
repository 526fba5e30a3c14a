PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS ?= .venv-peers

.PHONY: demo test test-all test-photos lint notebooks bench bench-gpu reproduce

demo: $(VENV)/.installed
	@$(BIN)/uem demo
	@echo
	@$(BIN)/qgraph demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow and not photos"

test-all: test
	$(BIN)/pytest -n 2 -m slow

test-photos: $(VENV)/.installed-dev $(VENV)/.installed-photos
	$(BIN)/pytest -m photos

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed $(PEERS)/.installed-peers
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/bin/python $(ONLY)
	$(if $(ONLY),,for part in calls scale memory; do $(BIN)/python -m benchmarks.$$part || exit; done)

bench-gpu: $(VENV)/.installed-gpu $(PEERS)/.installed-peers
	$(BIN)/python -m benchmarks.accelerator --peers $(PEERS)/bin/python

notebooks: $(VENV)/.installed-dev
	$(BIN)/python notebooks/run.py

reproduce: $(VENV)/.installed-dev $(PEERS)/.installed-peers
	$(BIN)/python -m benchmarks.reproduce.experiences
	$(BIN)/python -m benchmarks.reproduce.quantum
	PEERS=$(PEERS) $(BIN)/python -m benchmarks.reproduce.default_walk

$(VENV)/bin/pip $(PEERS)/bin/pip:
	$(PYTHON) -m venv $(@:/bin/pip=)

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(VENV)/bin/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@ $(VENV)/.installed

$(PEERS)/.installed-peers: benchmarks/peers/requirements.txt | $(PEERS)/bin/pip
	$(PEERS)/bin/pip install --quiet --requirement $<
	@touch $@
