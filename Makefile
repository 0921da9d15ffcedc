PYTHON ?= python3
BIN := .venv/bin
# GitHub's published API descriptions, which the tests hold the sandbox to.
SCHEMAS := @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0
# The accessibility checker that the browser tests run on the status page.
AXE := axe-core@4.14.1

.PHONY: demo test lint install schemas checkers packaged

demo: install
	$(BIN)/servicing-bot demo

test: install
	@command -v npm >/dev/null && $(MAKE) --no-print-directory schemas || true
	@# Without cached bytecode, each process that a test starts would compile the bot again.
	@# A file stays with one worker, which plays its shared beginnings once.
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The demo must work outside the checkout, installed from a wheel and from git (its last commit).
packaged:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; cd "$$away"; \
	$(PYTHON) -m venv venv; pip="venv/bin/pip --quiet --disable-pip-version-check"; \
	$$pip wheel --no-deps "$(CURDIR)"; \
	for source in ./*.whl "git+file://$(CURDIR)"; do \
		$$pip install -c "$(CURDIR)/deploy/constraints.txt" "$$source"; \
		venv/bin/servicing-bot demo --no-serve >demo.txt; \
		grep "code complete in" demo.txt; \
		$$pip uninstall --yes servicing-bot; \
	done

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
