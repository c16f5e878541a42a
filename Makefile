PORT ?= 8000
DATA_DIR ?= liftgrove-data
PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)

BIN := .venv/bin
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: run test lint openapi pins redis

run: .venv/installed .venv/kernels redis  ## Start the service and analyse an example
	@exec $(BIN)/liftgrove serve --port $(PORT) --data-dir "$(DATA_DIR)" --example

test: .venv/installed-dev .venv/kernels redis
	$(BIN)/pytest $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/installed-dev  ## Rewrite openapi.yaml from the application
	$(BIN)/python -m service.openapi > openapi.yaml

pins: | $(BIN)/python  ## Rewrite constraints.txt from the installed versions
	$(BIN)/python scripts/pins.py > constraints.txt

redis:
	@test -n "$$REDIS_URL" -a "$(MAKECMDGOALS)" = run || scripts/install-programs redis

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Liftgrove needs Python 3.11 or later on PATH."; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed

# Numba notices a change to a kernel's own file, but not to the files of the kernels that it calls.
.venv/kernels: $(shell grep -rlE --include='*.py' '^@(kernel|inlined)' liftgrove) | $(BIN)/python
	@find liftgrove -name '*.nb[ic]' -delete
	@touch $@
