# Each target sets up what it needs in .venv, given Python 3.11+, make and a C compiler.
# docs/building.md describes the targets, and the system packages that some checks need.
SHELL := bash
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip -qq
ACTIVATE := . $(BIN)/activate &&
EXTRAS := sklearn plot onnx excel
CYTHON := $(shell find fastnn -name '*.pyx' -o -name '*.pxd')
C_FILES := $(shell find src_c -name '*.[ch]')
COMPILED := setup.py $(CYTHON) $(C_FILES)
CHECKS := $(addprefix check-,torch installs oldest wheel-settings old-cpu arm windows no-openmp clang sanitizers)

.PHONY: demo test lint bench bench-wheel wheel check $(CHECKS) clean
.NOTPARALLEL:
.PRECIOUS: $(VENV)/group-% $(VENV)/extra-%

demo: $(VENV)/built $(VENV)/extra-sklearn
	$(BIN)/fastnn demo

TESTABLE := $(EXTRAS:%=$(VENV)/extra-%) $(VENV)/group-test

test: $(VENV)/built $(TESTABLE)
	$(BIN)/python -m pytest $(ARGS)

lint: $(TESTABLE) $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(ACTIVATE) cython-lint $(CYTHON)
	$(BIN)/clang-format --dry-run --Werror $(C_FILES) benchmarks/peak.c
	$(ACTIVATE) .ci/checks/layers
	$(BIN)/mypy
	$(ACTIVATE) .ci/checks/warnings

bench: $(VENV)/built $(TESTABLE) $(VENV)/peers
	$(BIN)/python -m benchmarks $(ARGS)

bench-wheel: build/wheel/lib $(TESTABLE) $(VENV)/peers
	$(ACTIVATE) . .ci/checks/common.sh && use_variant wheel && python -m benchmarks $(ARGS)

wheel: dist/.repaired

check: $(CHECKS)

check-installs check-wheel-settings: dist/.repaired
check-oldest check-wheel-settings check-windows: $(VENV)/group-check $(VENV)/group-build
check-windows check-torch: $(VENV)/built
check-torch: $(VENV)/peers
check-old-cpu: build/wheel/lib
check-old-cpu check-arm check-no-openmp check-clang check-sanitizers check-torch: $(TESTABLE)
$(CHECKS): check-%:
	$(ACTIVATE) .ci/checks/$* $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info
	find fastnn -name '*.so' -delete

$(VENV)/pip:
	$(PYTHON) -m venv $(VENV)
	$(PIP) install 'pip>=26.3'
	@touch $@

$(VENV)/group-%: $(VENV)/pip pyproject.toml
	$(PIP) install --group $*
	@touch $@

$(VENV)/extra-%: $(VENV)/group-build
	$(PIP) install --no-build-isolation --only-deps '.[$*]'
	@touch $@

$(VENV)/peers: $(VENV)/pip benchmarks/requirements.txt
	$(PIP) install --requirement benchmarks/requirements.txt
	@# Without its dependencies, which leaves out its telemetry.
	$(PIP) install --no-deps openvino
	@touch $@

$(VENV)/built: $(VENV)/group-build $(COMPILED)
	@echo "Compiling fastnn, which takes about a minute"
	$(PIP) install --no-build-isolation --editable .
	@touch $@

# The wheel is built from the sdist, so a file that the sdist lacks shows at once.
dist/.repaired: $(VENV)/group-wheel $(COMPILED) MANIFEST.in $(shell find fastnn -name '*.py')
	rm -rf dist build/unrepaired *.egg-info
	FASTNN_OPENMP=1 $(BIN)/python -m build --quiet --outdir build/unrepaired
	$(ACTIVATE) auditwheel repair --strip --wheel-dir dist build/unrepaired/*.whl
	mv build/unrepaired/*.tar.gz dist
	@touch $@

build/wheel/lib: dist/.repaired
	rm -rf $@
	$(PIP) install --no-deps --target $@ dist/*.whl
