PYTHON ?= python3
BIN := .venv/bin
# Tests that install frameworks, download a model or build the package are left to `make test-all`.
MARKS ?= not frameworks and not semantic and not install
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo test test-all lint bench lock

demo: .venv/.runtime
	$(BIN)/agentbench run support unit-converter --runtime process --mode replay --no-view

test: .venv/.dev
	$(BIN)/pytest -n auto -m "$(MARKS)"

test-all:
	$(MAKE) test MARKS=

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ONLY)

lock: $(BIN)/uv
	$(COMPILE) pyproject.toml --extra semantic --group dev -o requirements/dev.txt
	$(COMPILE) pyproject.toml -c requirements/dev.txt -o requirements/runtime.txt
	$(COMPILE) pyproject.toml --extra semantic -c requirements/dev.txt -o requirements/semantic.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements/runtime.txt uv

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r $< -e .
	touch $@
