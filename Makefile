PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-quick lint model bench constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[all,dev]"
	touch $@

demo: install
	$(BIN)/lcspark demo

test: install
	$(BIN)/pytest

# Without Spark, Ray or whole jobs.
test-quick: install
	$(BIN)/pytest -m "not spark and not ray and not slow" --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the bundled model from simulated rigs.
model: install
	$(BIN)/python -m lcspark.training.build_bundled

# Every figure in the docs: about an hour on two quiet cores. `make bench ONLY="reading sizes"` runs some.
bench: install
	$(BIN)/python -m benchmarks $(ONLY)

# Pins what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
