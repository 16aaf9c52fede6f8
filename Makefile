# Each target installs what it is missing. CMake does the building; see CMakePresets.json.

JOBS ?= $(shell nproc)
# ON compiles the files of a folder together: quicker from nothing, and slower after an edit.
UNITY ?= OFF
PREFIX ?= $(HOME)/.local
DEMO_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=

VENV := .venv
PYTHON := $(VENV)/bin/python
BUILT_PACKAGE := $(CURDIR)/build/dev/python
SOURCES = $(shell find bench cli examples include python src tests -name '*.cpp' -o -name '*.h')

.PHONY: help setup demo install test build deb wheel lint format sanitize races fuzz reference bench clean
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 10

setup: ## Install all that building, testing and linting need
	@scripts/install-packages.sh build mpi demo python test lint
	@$(MAKE) $(VENV)/installed

demo: ## Train a small CNN on Fashion-MNIST from C++; run it again to carry on
	@scripts/install-packages.sh build demo
	@cmake --preset release --log-level WARNING > /dev/null
	@cmake --build --preset release --parallel $(JOBS) --target fashion_mnist
	@build/release/examples/fashion_mnist $(DEMO_FLAGS)

install: ## Install the library, its headers and the command under PREFIX
	@scripts/install-packages.sh build mpi
	@cmake --preset release --log-level WARNING > /dev/null
	@cmake --build --preset release --parallel $(JOBS) --target tideflow_command
	cmake --install build/release --prefix $(PREFIX)

deb: ## Build a Debian package of the same, in dist
	@scripts/install-packages.sh build mpi package
	@cmake --preset release --log-level WARNING > /dev/null
	@cmake --build --preset release --parallel $(JOBS) --target tideflow_command
	cpack --config build/release/CPackConfig.cmake

# MPI stays out: a copy of its library works only with the plugins and the mpirun that came with it.
wheel: ## Build a wheel that needs no system library, in dist
	@scripts/install-packages.sh build python package
	@test -x build/packaging/bin/python || python3 -m venv build/packaging
	@build/packaging/bin/pip install --quiet 'auditwheel<6.5' # Later ones refuse Debian 12's patchelf.
	@rm -rf build/unrepaired
	build/packaging/bin/pip wheel --no-deps --wheel-dir build/unrepaired . \
	  --config-settings cmake.define.TIDEFLOW_USE_MPI=OFF --config-settings build-dir=build/portable
	build/packaging/bin/auditwheel repair --wheel-dir dist build/unrepaired/*.whl

build: $(VENV)/installed ## Build the library, the examples, the tests and the Python package
	@scripts/install-packages.sh build mpi python test
	@cmake --preset dev -DCMAKE_UNITY_BUILD=$(UNITY) --log-level WARNING > /dev/null
	@cmake --build --preset dev --parallel $(JOBS)

test: build ## Run every test, in C++ and Python
	ctest --preset dev
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) -m pytest

lint: build ## Check formatting, layering and types, and run clang-tidy on what changed
	@scripts/install-packages.sh lint
	@clang-format-19 --dry-run --Werror $(SOURCES)
	$(PYTHON) scripts/check_layers.py
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	MYPYPATH=$(BUILT_PACKAGE) $(PYTHON) -m mypy
	MYPYPATH=$(BUILT_PACKAGE) $(PYTHON) -m mypy scripts
	$(PYTHON) scripts/tidy.py build/dev --jobs $(JOBS)

format: $(VENV)/installed ## Reformat the C++ and the Python
	@scripts/install-packages.sh lint
	@clang-format-19 -i $(SOURCES)
	@$(PYTHON) -m ruff format

sanitize: ## Run the C++ tests under AddressSanitizer and UBSan
	@scripts/install-packages.sh build mpi test
	@cmake --preset sanitize --log-level WARNING > /dev/null
	@cmake --build --preset sanitize --parallel $(JOBS)
	ctest --preset sanitize --parallel $(JOBS)

races: ## Run the C++ tests that use threads under ThreadSanitizer
	@scripts/install-packages.sh build test
	@cmake --preset races --log-level WARNING > /dev/null
	@cmake --build --preset races --parallel $(JOBS)
	ctest --preset races --parallel $(JOBS)

fuzz: ## Fuzz each parser for ten minutes, under AddressSanitizer and UBSan
	@scripts/install-packages.sh build fuzz
	@cmake --preset fuzz --log-level WARNING > /dev/null
	@cmake --build --preset fuzz --parallel $(JOBS)
	scripts/fuzz.sh build/fuzz/tests/fuzz/fuzzer $(FUZZ_SECONDS) $(JOBS) $(FUZZ_TARGETS)

reference: build ## Write the API reference for both languages to build/reference
	@scripts/install-packages.sh reference
	@mkdir -p build/reference
	doxygen docs/Doxyfile
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) scripts/python_reference.py build/reference/python.html

bench: build ## Compare with JAX, PyTorch and TensorFlow, each in an environment of its own
	@scripts/install-peers.sh build/peers
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/compare.py $(BENCH_FLAGS) tideflow \
	  $(foreach peer,jax torch tensorflow,$(peer)=build/peers/$(peer)/bin/python)
	@scripts/install-packages.sh demo
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/fit.py $(FIT_FLAGS) tideflow \
	  tensorflow=build/peers/tensorflow/bin/python
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/logging_and_saving.py --folder build
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/endurance.py
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/workers.py
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/agents.py returns
	PYTHONPATH=$(BUILT_PACKAGE) $(PYTHON) bench/agents.py speed build/peers/torch/bin/python

clean: ## Delete what was built
	rm -rf build

$(VENV)/installed: pyproject.toml
	@scripts/install-packages.sh python
	@echo "Installing the Python development packages into $(VENV)"
	@test -x $(PYTHON) || python3 -m venv $(VENV)
	@$(PYTHON) -m pip install --quiet --upgrade 'pip>=25.1'
	@$(PYTHON) -m pip install --quiet --group dev
	@$(PYTHON) -m pip install --quiet --no-deps --group legacy-keras
	@touch $@
