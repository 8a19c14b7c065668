PYTHON ?= python3
BIN := .venv/bin
# The tests import a small part of torch, so Python compiles and caches that part, and pip compiles none of it.
unexport PYTHONDONTWRITEBYTECODE
# The tests have a process for each core, so more threads would only wait for one another.
test quick: export OMP_NUM_THREADS = 1
# Compiling is a quarter of the tests' time, and this level does it sooner. Its code is kept apart from that for real use.
test quick: export NUMBA_OPT = 1
test quick: export NUMBA_LOOP_VECTORIZE = 0
test quick: export NUMBA_CACHE_DIR = $(CURDIR)/.venv/kernels

.DEFAULT_GOAL := demo
.PHONY: demo test lint bytecode quick docs benchmarks

demo: .venv/.base
	$(BIN)/python examples/demo.py

test: .venv/.test
	$(MAKE) --no-print-directory --jobs 2 lint bytecode docs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Compiles what the tests import, on the core that mypy leaves idle. Otherwise every test process does it.
bytecode: .venv/.test
	$(BIN)/pytest --collect-only -qq

quick: .venv/.test
	$(BIN)/pytest -m 'not slow' --numprocesses auto --maxprocesses 4 --dist worksteal

# A warning, such as a broken link, fails the build.
docs: .venv/.test
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html
	@echo "Open build/site/index.html"

benchmarks: .venv/.base
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[test]'
	touch $@
