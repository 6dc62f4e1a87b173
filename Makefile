PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
PYTEST := $(BIN)/pytest --dist worksteal

# The tests start ticker hundreds of times, and each process would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-fast test-slow lint format generate lock bench soak

install: $(INSTALLED)

$(INSTALLED): requirements/dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes -r requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

demo: install
	$(BIN)/ticker demo $(ARGS)

test: install
	$(PYTEST) -n 4 -m "not slow" $(ARGS)

test-fast: install
	$(PYTEST) -n 2 -m "not slow and not cluster" $(ARGS)

test-slow: install
	$(PYTEST) -n 4 -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

generate: install
	$(BIN)/python -m tools.generate

lock: install
	$(LOCK) pyproject.toml --extra sandbox --group dev -o requirements/dev.txt
	$(LOCK) pyproject.toml -c requirements/dev.txt -o requirements/runtime.txt
	$(LOCK) --group build -c requirements/dev.txt -o requirements/build.txt

bench: install
	$(BIN)/python -m bench $(ARGS)

soak: install
	$(BIN)/python -m soak $(ARGS)
