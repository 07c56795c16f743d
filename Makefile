# Needs Python 3.11 or later. Every target sets up the virtual environment that it needs.

VENV ?= .venv
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PEER_VENV ?= .venv-mempalace

.PHONY: help setup test test-slow test-hosts test-windows lint format docs surface demo bench-speed bench-locomo

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1|\2/p' Makefile | awk -F'|' '{printf "%-20s%s\n", $$1, $$2}'

setup: $(INSTALLED) ## Install palacelog and its development tools in .venv

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later was not found; name it with PYTHON=" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV); the first time takes a minute or two"
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test: $(INSTALLED) ## Run all but the slow tests; ARGS goes to pytest
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: $(INSTALLED) ## Run the tests of browsers, servers and stress, and more seeds
	$(PYTEST) -m slow $(ARGS)

test-windows: $(INSTALLED) ## Run the main job in a Windows Python under Wine; ARGS goes to pytest
	$(BIN)/python tests/windows/run.py $(ARGS)

.hosts/.installed: tests/hosts/package.json
	mkdir -p .hosts && cp $< .hosts
	npm install --prefix .hosts --no-package-lock --no-audit --no-fund
	@touch $@

# Where the user may make one, a network namespace leaves the hosts nothing but loopback.
OFFLINE := unshare --net sh -c 'ip link set lo up && exec "$$@"' offline

test-hosts: $(INSTALLED) .hosts/.installed ## Run sessions in pinned copies of Claude Code, Gemini CLI and Codex
	$(if $(shell $(OFFLINE) echo yes 2>/dev/null),$(OFFLINE)) $(BIN)/python -m pytest tests/hosts $(ARGS)

lint: $(INSTALLED) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Fix what ruff can fix
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(INSTALLED) ## Write the reference pages that are generated from the code
	$(BIN)/python scripts/references.py

surface: $(INSTALLED) ## At a release, add what is new to the list of the public surface
	PALACELOG_TEST_RECORD_SURFACE=1 $(BIN)/python -m pytest tests/compatibility/test_public_surface.py

demo: $(INSTALLED) ## Show a briefing, why and a search in a scratch palace, also without its indexes
	@set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; trap 'exit 130' INT TERM; \
	export PALACELOG_HOME="$$scratch/home" PALACELOG_PALACE="$$scratch/palace" PALACELOG_WORKER=off; \
	export PATH="$$(cd $(BIN) && pwd):$$PATH"; \
	step() { printf '\n$$ %s\n' "$$1"; eval "$$1"; }; \
	step 'palacelog mine examples/sessions --mode convos'; \
	step 'palacelog context --wing orchard'; \
	step 'palacelog why orchard/retry.py'; \
	step 'palacelog search "why was a grower charged twice" --limit 1'; \
	step 'rm -r "$$PALACELOG_PALACE/derived"'; \
	step 'palacelog search "why was a grower charged twice" --limit 1'

bench-speed: $(INSTALLED) ## Time mining and search beside MemPalace, which it installs apart
	$(BIN)/python benchmarks/speed.py --mempalace $(PEER_VENV) --install-mempalace $(ARGS)

bench-locomo: $(INSTALLED) ## Measure recall; DATA names locomo10.json
	@test -n "$(DATA)" || { echo "Name the data file: make bench-locomo DATA=locomo10.json" >&2; exit 2; }
	$(BIN)/python benchmarks/locomo.py "$(DATA)" $(ARGS)
