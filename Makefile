PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
SOURCE := cases harness opconform oracles reports strategies suites targets
BENCHMARKS := compilers speed batching tosa_decisions false_alarms production power founding hidden unaided
# A strict editable install is a tree of links, which mypy and editors read. It is made again when a file is added.
FILES := $(shell find $(SOURCE) -name '*.py' | sort | cksum | cut -d' ' -f1)

# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-releases lint types benchmarks generated

run: install
	$(BIN)/opconform run $(ARGS)

install: .venv/linked-$(FILES)

.venv/dependencies: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) install --quiet --constraint constraints.txt --editable '.[torch,dev]' --config-settings editable_mode=strict
	rm -f .venv/linked-*
	touch $@ .venv/linked-$(FILES)

.venv/linked-$(FILES): .venv/dependencies
	test -e $@ || $(PIP) install --quiet --no-deps --editable . --config-settings editable_mode=strict
	rm -f .venv/linked-*
	touch $@

test: install
	$(BIN)/pytest -n auto --dist worksteal -m 'not releases' $(ARGS)

test-releases: install
	$(BIN)/pytest -n auto --dist loadfile -m releases $(ARGS)

# One that misses its aim does not stop the others.
benchmarks: install
	@missed=; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name || missed="$$missed $$name"; \
	done; test -z "$$missed" || { echo "Missed an aim or failed:$$missed"; exit 1; }

# The files that are generated from the code.
generated: install
	$(BIN)/python -m opconform.reports.catalogue docs
	$(BIN)/python -m opconform.reports.op_table > docs/ops.md
	$(BIN)/python -m opconform.cases.schema > cases/case.schema.json

# mypy and import-linter run elsewhere, so that they read the installed package and not the folder `opconform/` alone.
types: install
	cd .venv && bin/mypy --config-file ../pyproject.toml --cache-dir ../.mypy_cache -p opconform

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd .venv && bin/lint-imports --no-cache ../pyproject.toml
