PYTHON ?= python3
BIN := .venv/bin
DEMO := $(addprefix examples/, env_var.py ofrep.py in_memory.py launchdarkly.py)
WITHOUT_TOOLS := $(if $(shell command -v npm),,examples/js_% examples/web_%) $(if $(shell command -v go),,examples/go_%) \
	$(if $(shell command -v chromium || command -v chromium-browser || command -v google-chrome),,examples/web_%) \
	$(if $(shell command -v javac >/dev/null && command -v mvn),,examples/java_%) \
	$(if $(shell command -v cargo),,examples/rust_%) $(if $(shell command -v protoc),,examples/rust_flagd.py)
EXAMPLES := $(filter-out $(WITHOUT_TOOLS) $(if $(wildcard build/servers/relay),,%_relay.py),$(wildcard examples/*.py))
# Providers that pin another SDK, and older releases, each have an environment of their own.
ENVIRONMENTS := $(patsubst examples/environments/%.txt,.venvs/%/.ready,$(wildcard examples/environments/*.txt))
NODE_PROJECTS := $(patsubst %/package.json,%/node_modules/.ready,$(wildcard tests/package.json tests/servers/package.json examples/*/package.json))
EARLIER_RELEASES := ofrep-0.1.1 ofrep-0.2.0 sdk-0.8.0 sdk-0.8.4
SERVERS := build/servers/flagd-core build/servers/relay
# Most of an example's time is spent waiting, so they all run side by side.
RUN_EXAMPLES := $(BIN)/tck run tck.reference $(or $(ONLY),$(EXAMPLES)) --expect-deviations --jobs 16 --report-dir build/reports
RUNNERS := tests/verification/runners
JAVASCRIPT := $(RUNNERS)/javascript tck/providers/node tck/providers/browser tests/support/*.mjs examples/*/*.mjs corpus/*.mjs corpus/*/*.mjs
CLIPPY := cargo clippy --quiet --target-dir build/rust
MAVEN := MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --quiet
# More than there are cores, since many tests wait.
SIDE_BY_SIDE := --numprocesses 6 --dist worksteal
# Those that take little time, and still touch every feature.
QUICK_TESTS := $(addprefix tests/, core files/test_tables.py files/test_documents.py output suite released test_cli.py \
	test_schemas.py conformance/test_deviations.py conformance/test_extensions.py verification/test_claims.py \
	comparison/test_judge.py equivalence/test_fixtures.py parity/test_judge.py release_gate/test_real_runs.py \
	show/test_matrix.py report/test_attachments.py backends/server/test_ofrep.py providers/python/test_factory.py)

# Every worker would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo matrix example-reports demo-flagd test check quick-tests coverage lint lint-runners format gate reports mutate mutate-quick schemas suite installs soak benchmarks setup node-projects servers

demo: .venvs/demo/.ready
	@rm -rf build/reports
	@.venvs/demo/bin/tck run $(DEMO) --expect-deviations --jobs 4 --report-dir build/reports
	@.venvs/demo/bin/tck show build/reports --output build/matrix.html
	@echo "Open build/matrix.html to see them side by side. \`make matrix\` tests every example."

matrix: example-reports $(addprefix build/releases/,$(EARLIER_RELEASES))
	$(BIN)/tck show build/reports --output build/matrix.html
	$(BIN)/tck show build/reports build/releases --output build/site/
	@echo "Open build/site/index.html to follow each provider's releases, or build/matrix.html to see them side by side."

example-reports: setup
	rm -rf build/reports build/releases
	$(RUN_EXAMPLES)

# They have no known deviations, so their runs are red.
build/releases/%: example-reports
	RELEASE=$* $(BIN)/tck run examples/releases/earlier.py --report-dir $@ >/dev/null || test $$? = 1

# flagd's Go and Java providers take minutes, so they are not in `make matrix`. Their reports join those that it left.
demo-flagd: setup build/servers/flagd-core
	FLAGD=$(or $(FLAGD),build/servers/flagd-core) \
		$(BIN)/tck run examples/on_flagd/*.py --expect-deviations --jobs 4 --report-dir build/reports
	$(BIN)/tck show build/reports --output build/matrix.html

# `make test FLAGD=PATH` tests with that flagd, in place of the stand-in.
test: setup build/servers/flagd-core
	$(BIN)/pytest $(SIDE_BY_SIDE) $(TESTS)

check: .venv/.ready
	$(MAKE) --jobs 2 --output-sync lint quick-tests

quick-tests: .venv/.ready
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal $(QUICK_TESTS)

coverage: setup build/servers/flagd-core
	rm -rf build/coverage && mkdir -p build/coverage
	$(BIN)/coverage run -m pytest $(SIDE_BY_SIDE) $(TESTS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

# Neither mypy nor import-linter follows package-dir, so they are shown the tree as it is installed.
lint: .venv/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@if command -v gofmt >/dev/null; then ! gofmt -l tests/servers/flagd-core | grep .; fi
	rm -rf build/lint && mkdir -p build/lint && cp -R tck build/lint/ && cp -R features schemas steps build/lint/tck/
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p tck
	cd build/lint && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache

# What is not Python: the drivers, their providers, and the programs that make other tools' streams. Each is checked where its toolchain is installed.
lint-runners: tests/node_modules/.ready
	! command -v npm >/dev/null || tests/node_modules/.bin/prettier --print-width 120 --check $(JAVASCRIPT)
	! command -v go >/dev/null || for module in $(RUNNERS)/go tck/providers/go tests/providers/go/correct examples/go; do \
		(cd $$module && go vet ./... && ! gofmt -l . | grep .) || exit 1; done
	! command -v go >/dev/null || go test -C tck/providers/go .
	! command -v cargo >/dev/null || for crate in tck/providers/rust examples/rust; do cargo fmt --check --all --manifest-path $$crate/Cargo.toml || exit 1; done
	! command -v cargo >/dev/null || $(CLIPPY) --manifest-path tck/providers/rust/Cargo.toml --features seed -p provider-tck-driver -p correct -- -D warnings
	! command -v mvn >/dev/null || $(MAVEN) --file $(RUNNERS)/java fmt:check
	! command -v mvn >/dev/null || $(MAVEN) --file tck/providers/java fmt:check test

format: .venv/.ready
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet

# Whether a run that is red has got worse is for the gate to say.
gate: setup
	rm -rf build/reports && mkdir -p build
	$(RUN_EXAMPLES) >build/examples.txt || test $$? = 1
	$(BIN)/python -m benchmarks.reports gate build/reports $(if $(ONLY),--without '*',$(if $(wildcard build/servers/relay),,--without '*-relay'))

reports: example-reports
	$(BIN)/python -m benchmarks.reports write build/reports
	$(BIN)/tck run examples/in_memory.py examples/ofrep.py --suite core --expect-deviations --report-dir reports/samples

mutate: setup
	$(BIN)/python tests/mutate.py $(EXAMPLES)

# Only the catches that `make mutate` has recorded, and the defects and scenarios that have changed since.
mutate-quick: .venv/.ready
	$(BIN)/python tests/mutate.py --quick

installs: setup
	$(BIN)/python tests/installs.py $(ONLY)

soak: setup
	$(BIN)/python -m benchmarks.soak --runs $(or $(RUNS),20) $(ONLY)

schemas: .venv/.ready
	$(BIN)/python -m tck.schemas

# Everything that follows from the feature files, the capabilities and the defects. With RELEASE=, it releases them too.
suite: setup
	$(BIN)/tck suite check
	$(BIN)/python tests/mutate.py --quick --record
	$(BIN)/python docs/tables.py
	$(if $(RELEASE),$(BIN)/python -m tck.suite $(RELEASE))
	$(BIN)/tck run $(or $(ONLY),$(EXAMPLES)) --discover --write --jobs 4
	$(MAKE) reports

benchmarks: setup
	$(BIN)/python -m benchmarks $(ONLY)

setup: .venv/.ready $(ENVIRONMENTS) node-projects

node-projects: $(NODE_PROJECTS)

# The relay takes ten minutes of a core to compile, so the tests use it only once this has built it.
servers: $(SERVERS)

.venv/.ready: pyproject.toml examples/requirements.txt tests/requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[flagd]' -r examples/requirements.txt -r tests/requirements.txt
	touch $@

.venvs/demo/.ready: pyproject.toml examples/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --editable . $(shell grep -E '^(openfeature-(sdk|provider-(env-var|ofrep))|launchdarkly-[a-z-]*)==' examples/requirements.txt)
	touch $@

.venvs/%/.ready: examples/environments/%.txt | .venv/.ready
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet -r $<
	touch $@

%/node_modules/.ready: %/package.json
	@if command -v npm >/dev/null; then \
		(cd $* && npm install --no-audit --no-fund --no-package-lock --ignore-scripts --loglevel=error) && touch $@; \
	else echo "npm is not installed, so what needs Node.js will be skipped."; fi

build/servers/flagd-core: $(wildcard tests/servers/flagd-core/*)
build/servers/flagd-core: BUILD := go vet . && go build -o $(CURDIR)/build/servers/flagd-core .
build/servers/relay: $(wildcard tests/servers/relay/*)
build/servers/relay: BUILD := go build -o $(CURDIR)/build/servers/relay tool
$(SERVERS):
	@if command -v go >/dev/null; then echo "Building $@"; cd tests/servers/$(@F) && $(BUILD) && touch $(CURDIR)/$@; \
	else echo "Go is not installed, so what needs $@ will be skipped."; fi
