PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.txt --editable
# Tests are handed out one at a time, in order, since the long ones come first.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --dist load --maxschedchunk 1
# More than the cores of a small machine, because the end-to-end tests mostly wait.
WORKERS ?= 4
QUICK := tests/unit tests/integration/lagrange/test_post_answer.py \
	$(addprefix tests/integration/chat/test_,answering.py pairing.py who_may_answer.py)

.PHONY: demo test test-quick test-agents lint faults soak bench requirements

demo: $(VENV)/installed
	@$(BIN)/halo demo $(ARGS)

test: $(VENV)/installed-dev
	$(PYTEST) -n $(WORKERS) $(ARGS)

test-quick: $(VENV)/installed-dev
	$(PYTEST) -n 2 -m 'not e2e' -k 'not postgres' $(QUICK) $(ARGS)

# AGENTS_DIR names the folder that the agent tools are installed in.
test-agents: $(VENV)/installed-dev
	$(BIN)/pytest tests/agents $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: $(VENV)/installed-dev
	$(BIN)/python -m tests.e2e.faults $(ARGS)

soak: $(VENV)/installed-dev
	$(BIN)/python -m tests.e2e.faults.soak $(ARGS)

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Pins the newest versions that pyproject.toml allows.
requirements:
	$(PYTHON) -m venv --clear $(VENV)-pins
	$(VENV)-pins/bin/pip install --quiet .
	{ echo '# Written by `make requirements`.'; $(VENV)-pins/bin/pip freeze --exclude halo-bot; } > requirements.txt
	rm -r $(VENV)-pins

# .python-version is for hosts. Outside this folder, it cannot make pyenv demand that version.
$(BIN)/pip:
	@cd / && $(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 16) else "halo-bot needs Python 3.11 to 3.15. Name one: make PYTHON=python3.12")'
	cd / && $(PYTHON) -m venv "$(CURDIR)/$(VENV)"

# The stamps keep later runs off the network until the dependencies change.
$(VENV)/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/installed-dev: pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/installed
