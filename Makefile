PYTHON ?= python3
BIN := .venv/bin
JOBS := $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export PATH := $(CURDIR)/$(BIN):$(PATH)

CXX_FILES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.h' '*.hpp' '*.c')

.PHONY: build demo test bench format lint sanitize clean

# The library and the Python package, installed into .venv.
build: .venv/ready
	$(BIN)/pip install --quiet --no-build-isolation --editable . \
	  -Cbuild-dir=build/release -Ccmake.define.TILESTITCH_DEVELOP=ON

.venv/ready: pyproject.toml scripts/debian-packages.txt
	scripts/install-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group develop
	touch $@

demo: build
	$(BIN)/python examples/attention/run.py

test: build
	cmake --build build/release --target tests
	ctest --test-dir build/release --parallel $(JOBS) --output-on-failure
	$(BIN)/pytest

# ONLY=name runs one benchmark. The two variables would keep OpenBLAS off its fastest code.
bench: build
	$(BIN)/pip install --quiet --group bench
	cmake --build build/release --target benchmarks
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python bench/run.py $(ONLY)

format: .venv/ready
	clang-format -i $(CXX_FILES)
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

lint: build
	clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python scripts/tidy.py $(CXX_FILES)

sanitize: sanitize-address sanitize-thread

sanitize-address: SANITIZERS := address,undefined
sanitize-thread: SANITIZERS := thread
sanitize-%: .venv/ready
	cmake -S . -B build/$* -G Ninja -DCMAKE_BUILD_TYPE=None -DTILESTITCH_DEVELOP=ON \
	  -DTILESTITCH_SANITIZE=$(SANITIZERS)
	cmake --build build/$* --target tests
	ctest --test-dir build/$* --parallel $(JOBS) --output-on-failure

clean:
	rm -rf build .venv
