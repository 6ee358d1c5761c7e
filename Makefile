PYTHON ?= python3
BIN := .venv/bin
JOBS := $(shell nproc)
CONFIGURE := cmake -S . -B build/release --log-level=WARNING
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export PATH := $(CURDIR)/$(BIN):$(PATH)

CXX_FILES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.h' '*.hpp' '*.c')

.PHONY: build demo test bench figures docs format lint sanitize clean

# The library and the Python package, installed into .venv.
build: .venv/build.group
	$(BIN)/pip install --quiet --no-build-isolation --editable . \
	  -Cbuild-dir=build/release -Ccmake.define.TILESTITCH_WERROR=ON

$(BIN)/pip:
	scripts/install-packages build
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'

# One of pyproject.toml's dependency groups, and the Debian packages of the same name.
.venv/%.group: pyproject.toml scripts/debian-packages.txt | $(BIN)/pip
	scripts/install-packages $*
	$(BIN)/pip install --quiet --group $*
	touch $@

demo: build
	$(BIN)/python examples/attention/run.py

# Each of pytest's workers imports PyTorch and takes whole files, so more than a few gain nothing.
test: build .venv/test.group
	scripts/install-aicpu-compiler
	$(CONFIGURE) -DTILESTITCH_TESTS=ON
	cmake --build build/release --target tests
	ctest --test-dir build/release --parallel $(JOBS) --output-on-failure
	$(BIN)/pytest --numprocesses $(JOBS) --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

# ONLY=name runs one benchmark. The two variables would keep OpenBLAS off its fastest code.
bench: build .venv/bench.group
	$(if $(filter llama%,$(or $(ONLY),llama)),scripts/install-llama-cpp)
	$(CONFIGURE) -DTILESTITCH_BENCHMARKS=ON
	cmake --build build/release --target benchmarks
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python bench/run.py $(BENCH_FLAGS) $(ONLY)

# Writes the tables of docs/performance.md.
figures: BENCH_FLAGS := --runs 5 --publish
figures: bench

# Writes the tables of the reference page from the table of instructions.
docs: build .venv/test.group
	$(CONFIGURE) -DTILESTITCH_TESTS=ON
	cmake --build build/release --target tiles_reference
	build/release/bin/tiles_reference docs/reference/tiles.md

format: .venv/lint.group
	clang-format -i $(CXX_FILES)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

# clang-tidy reads the tests and the benchmarks too, and so their headers.
lint: build .venv/lint.group
	scripts/install-packages test bench
	$(CONFIGURE) -DTILESTITCH_TESTS=ON -DTILESTITCH_BENCHMARKS=ON
	clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python scripts/tidy.py $(CXX_FILES)

sanitize: sanitize-address sanitize-thread

sanitize-address sanitize-thread: sanitize-%: sanitized-%
	ctest --test-dir build/$* --parallel $(JOBS) --output-on-failure

# The programs that `sanitize` runs. Headers take most of the time to compile, so each target is one unit.
sanitized-address: SANITIZERS := address,undefined
sanitized-thread: SANITIZERS := thread
sanitized-%:
	scripts/install-packages build test
	cmake -S . -B build/$* -G Ninja -DCMAKE_BUILD_TYPE=None -DTILESTITCH_WERROR=ON \
	  -DTILESTITCH_TESTS=ON -DTILESTITCH_SANITIZE=$(SANITIZERS) \
	  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
	cmake --build build/$* --target tests

clean:
	rm -rf build .venv
