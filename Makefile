PYTHON ?= python3
VENV := .venv
DEMO_VENV := .venv-demo
BIN := $(VENV)/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
PYTEST := $(BIN)/pytest --dist worksteal

VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' ticker/__init__.py)
IMAGE ?= localhost/ticker
# Docker's client is often there with no engine behind it.
ENGINE ?= $(shell docker info >/dev/null 2>&1 && echo docker || command -v podman || command -v buildah)
BUILD = --tag $(IMAGE):$(VERSION) $(if $(BASE),--build-arg BASE=$(BASE)) $(ARGS) .

# The tests start ticker hundreds of times, and each process would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-fast test-slow test-node test-newest lint format generate lock bench soak
.PHONY: image dist check-tag publish-image publish

# The recipe for an environment, from the lock that is the target's first prerequisite. Takes flags for pip.
define environment
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --require-hashes $(1) -r $<
	$(@D)/bin/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
endef

$(VENV)/.installed: requirements/dev.txt pyproject.toml
	$(call environment)

$(DEMO_VENV)/.installed: requirements/demo.txt pyproject.toml
	$(call environment,--no-compile)

.DEFAULT_GOAL := install
install: $(VENV)/.installed

demo: $(DEMO_VENV)/.installed
	$(DEMO_VENV)/bin/ticker demo $(ARGS)

test: install
	$(PYTEST) -n 4 -m "not slow" $(ARGS)

test-fast: install
	$(PYTEST) -n 2 -m "not slow and not cluster" $(ARGS)

test-slow: install
	$(PYTEST) -n 4 -m slow $(ARGS)

test-node: install
	$(BIN)/python -m tests.node $(ARGS)

test-newest: install
	python=$$($(BIN)/python -c 'from ticker.sandbox.binaries import tool; print(tool("python", "python"))') \
	  && $(MAKE) test test-slow VENV=.venv-newest PYTHON="$$python"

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
	$(LOCK) pyproject.toml --extra sandbox --group editable -c requirements/dev.txt -o requirements/demo.txt
	$(LOCK) pyproject.toml -c requirements/dev.txt -o requirements/runtime.txt
	$(LOCK) --group build -c requirements/dev.txt -o requirements/build.txt

bench: install
	$(BIN)/python -m bench $(ARGS)

soak: install
	$(BIN)/python -m soak $(ARGS)

image:
	$(or $(ENGINE),$(error make image needs a running docker, or podman or buildah)) build $(BUILD)

dist: install
	$(BIN)/python -m tools.release --image=$(IMAGE) $(ARGS)

# The release workflow runs the rest, in this order. It sets TAG, IMAGE, CHARTS and SOURCE, and logs in.
PUSHED := out/pushed-image.json
DIGEST = $$(jq -er '."containerimage.digest"' $(PUSHED))

check-tag:
	@test "$(TAG)" = v$(VERSION) || { echo "the tag is '$(TAG)', but ticker/__init__.py says $(VERSION)" >&2; exit 1; }

publish-image: check-tag
	mkdir -p $(dir $(PUSHED))
	docker buildx build --push --platform linux/amd64,linux/arm64 --sbom=true --provenance=mode=max \
	  --label org.opencontainers.image.source=$(SOURCE) --label org.opencontainers.image.version=$(VERSION) \
	  --metadata-file $(PUSHED) $(BUILD)
	cosign sign --yes --recursive "$(IMAGE)@$(DIGEST)"

publish: check-tag
	digest=$(DIGEST) && $(MAKE) dist ARGS="--digest=$$digest --runbook-base=$(SOURCE)/blob/$(TAG)"
	helm push dist/ticker-$(VERSION).tgz oci://$(CHARTS)
	gh release create $(TAG) --verify-tag --notes "See $(SOURCE)/blob/$(TAG)/CHANGELOG.md for changes and upgrade steps." \
	  dist/install.yaml dist/ticker-$(VERSION).tgz dist/kube_ticker-$(VERSION)-py3-none-any.whl
