PYTHON ?= python3
PYTHON313 ?= python3.13
QUICK := tests/text tests/formats tests/analysis tests/scoring tests/comparing tests/goldens tests/storage tests/evaluation/test_runs.py tests/ui/test_guard.py
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e

.PHONY: run test quick test-3.13 lint docs

run: .venv/installed
	$(BIN)/harness run --tag core

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

# No models, no torch and no browser.
quick: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not models and not heavy and not browser"

# The newest Python that the package allows, on the tests that need no torch, no browser and no extra.
test-3.13:
	test -x .venv/3.13/bin/python || $(PYTHON313) -m venv .venv/3.13
	grep -vE '^(torch|nvidia|triton|ray|ragas|deepeval|mypy|ruff)' constraints.txt > .venv/3.13/packages.txt
	.venv/3.13/bin/python -m pip install --quiet --no-deps --no-compile -r .venv/3.13/packages.txt -e .
	.venv/3.13/bin/pytest -m "not models and not heavy" $(QUICK)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/generate.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[ragas,deepeval]"
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[ragas,deepeval,ray,dev]"
	touch $@ .venv/installed
