PYTHON ?= python3
BIN := .venv/bin
EXAMPLES := $(wildcard examples/*.py)
# Providers that pin another SDK, and older releases, each have an environment of their own.
ENVIRONMENTS := $(patsubst examples/environments/%.txt,.venvs/%/.ready,$(wildcard examples/environments/*.txt))
NODE_PROJECTS := $(patsubst %/package.json,%/node_modules/.ready,$(wildcard tests/package.json examples/*/package.json))

# Every worker would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint format gate reports mutate ledger installs soak benchmarks setup

# Most of an example's time is spent waiting, so many run side by side.
demo: setup
	rm -rf build/reports
	$(BIN)/tck run tck.reference $(EXAMPLES) --expect-deviations --jobs 8 --report-dir build/reports
	$(BIN)/tck show build/reports --output build/matrix.html
	@echo "The reports are in build/reports. Open build/matrix.html to see them side by side."

test: setup
	$(BIN)/pytest --numprocesses 4 --dist worksteal $(TESTS)

# Neither mypy nor import-linter follows package-dir, so they are shown the tree as it is installed.
lint: .venv/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	rm -rf build/lint && mkdir -p build/lint && cp -R tck build/lint/ && cp -R features schemas steps build/lint/tck/
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p tck
	cd build/lint && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

format: .venv/.ready
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet

gate: demo
	$(BIN)/python -m benchmarks.reports gate build/reports

reports: demo
	$(BIN)/python -m benchmarks.reports write build/reports

mutate: .venv/.ready
	$(BIN)/tck suite mutate

installs: setup
	$(BIN)/python tests/installs.py $(ONLY)

soak: setup
	$(BIN)/python -m benchmarks.soak --runs $(or $(RUNS),20)

ledger: .venv/.ready
	$(BIN)/python -m tck.suite

benchmarks: setup
	$(BIN)/python -m benchmarks $(ONLY)

setup: .venv/.ready $(ENVIRONMENTS) $(NODE_PROJECTS)

.venv/.ready: pyproject.toml examples/requirements.txt tests/requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[flagd]' -r examples/requirements.txt -r tests/requirements.txt
	touch $@

.venvs/%/.ready: examples/environments/%.txt | .venv/.ready
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet -r $<
	touch $@

%/node_modules/.ready: %/package.json
	@if command -v npm >/dev/null; then \
		(cd $* && npm install --no-audit --no-fund --no-package-lock --ignore-scripts --loglevel=error) && touch $@; \
	else echo "npm is not installed, so what needs Node.js will be skipped."; fi
