PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-cluster mutants lint bench

demo: .venv/installed
	$(BIN)/streaming -input examples/demo/text.txt -output out/demo -overwrite \
	    -mapper mappers/words.py -reducer reducers/sum.py
	sort -k2,2nr out/demo/part-00000 | sed 10q

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist loadgroup -m 'not cluster and not slow'

test-slow: .venv/installed-test
	$(BIN)/pytest -q -n auto -m slow

test-cluster: .venv/installed-test .venv/installed-ray
	$(BIN)/pytest -q -m cluster

mutants: .venv/installed-test
	$(BIN)/python -m tests.mutants

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
