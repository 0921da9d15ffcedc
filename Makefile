PYTHON ?= python3
BIN := .venv/bin
# GitHub's published API descriptions, which the tests hold the sandbox to.
SCHEMAS := @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0
# The accessibility checker that the browser tests run on the status page.
AXE := axe-core@4.14.1

.PHONY: demo test lint install schemas checkers

demo: install
	$(BIN)/servicing-bot demo

test: install
	@command -v npm >/dev/null && $(MAKE) --no-print-directory schemas || true
	$(BIN)/pytest -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed
schemas: .tools/installed
checkers: .tools/checkers/installed

.venv/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c deploy/constraints.txt -e '.[dev,postgres]'
	touch $@

.tools/installed: Makefile
	npm install --silent --prefix .tools --no-save --ignore-scripts $(SCHEMAS) $(AXE)
	touch $@

# The programs that the tests hold deploy/ to.
.tools/checkers/installed:
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge \
		actionlint shellcheck docker-compose
	touch $@
