# Each target sets up what it needs in .venv. They need Python 3.11+, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
COMPILED := setup.py pyproject.toml $(shell find src_c fastnn -name '*.[ch]' -o -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test lint bench clean

demo: $(VENV)/extra-sklearn
	$(BIN)/fastnn demo

test: $(VENV)/extra-test
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/extra-test $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter %.pyx %.pxd,$(COMPILED))
	$(BIN)/mypy
	FASTNN_WERROR=1 $(BIN)/python setup.py --quiet build_ext --build-temp build/strict --build-lib build/strict

bench: $(VENV)/extra-test $(VENV)/peers
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info
	find fastnn -name '*.so' -delete

$(VENV)/tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --upgrade pip
	$(PIP) install --group build
	touch $@

$(VENV)/built: $(VENV)/tools $(COMPILED)
	$(PIP) install --no-build-isolation --editable .
	touch $@

# An extra's packages, named without the project so that it is not compiled again.
$(VENV)/extra-%: $(VENV)/built
	$(PIP) install --only-deps --no-build-isolation '.[$*]'
	touch $@

$(VENV)/peers: $(VENV)/tools benchmarks/requirements.txt
	$(PIP) install --requirement benchmarks/requirements.txt
	touch $@
