PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
TWO_AT_ONCE := --numprocesses 2 --dist loadfile
NOT_SLOW := -m "not spark and not ray and not slow" $(TWO_AT_ONCE)
# The layers below the workflows, whose tests run no job.
LOWER_LAYERS := $(addprefix tests/,readers detector models evaluation lake simulate signals domain)
# Holds the environments of test-lowest and test-newest.
ENVS ?= build/envs

.PHONY: install demo test test-quick test-lowest test-newest lint model bench constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[all,dev]"
	touch $@

demo: install
	$(BIN)/lcspark demo

# Spark and Ray each take both cores, so their tests run one at a time.
test: install
	$(BIN)/pytest -m "not spark and not ray" $(TWO_AT_ONCE)
	$(BIN)/pytest -m "spark or ray"

test-quick: install
	$(BIN)/pytest $(NOT_SLOW) $(LOWER_LAYERS)

# Each of these keeps its own kernels, since one numba overwrites another's.
test-lowest test-newest: test-%:
	.ci/install-versions $* "$(ENVS)/$*" $(if $(WITH_PYTORCH),--with-pytorch)
	NUMBA_CACHE_DIR="$$(realpath "$(ENVS)/$*")/kernels" "$(ENVS)/$*/bin/pytest" $(NOT_SLOW) $(PLUGINS)
test-newest: PLUGINS = $(if $(WITH_PYTORCH),,-p tests.without_pytorch)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rebuilds the bundled model from simulated rigs.
model: install
	$(BIN)/python -m lcspark.training.build_bundled

# Every figure in the docs: a few hours on two quiet cores. `make bench ONLY="reading sizes"` runs some.
bench: install
	$(BIN)/python -m benchmarks $(ONLY)

# Pins what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
