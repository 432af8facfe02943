# Each target does all of its own set-up, on Debian 12 or Ubuntu 24.04 and later.
#
#   make demo           rank sentences with a trained model
#   make build          build, and install into .venv
#   make wheel          write a self-contained wheel and an sdist in dist/
#   make test           run the C++ and Python tests
#   make test-sanitize  run the C++ tests under ASan with UBSan, and under TSan (installs clang)
#   make fuzz           fuzz the readers, and loading and running, for FUZZ_SECONDS each
#   make test-platforms test other processors, Windows and bare metal under emulators; the parts are
#                       test-kernels-{x86,aarch64,armv7}, test-inner-loops, test-aarch64,
#                       test-windows and test-bare-metal
#   make test-gpu       run ONNX's cases and whole models on OpenCL and GLES, and the kernels under
#                       oclgrind (installs software devices and PyTorch)
#   make test-gpu-quick run a part of that, as CI does
#   make test-trained   compare trained models with ONNX Runtime (installs PyTorch)
#   make test-frameworks
#                       compare the other formats' readers with TensorFlow, MXNet and OpenCV 4
#   make test-package   install from the wheel, the sdist and the last commit, and use each
#   make test-ray       run batch inference and a server on a Ray cluster of two nodes
#   make test-clients   run applications of ONNX Runtime on Redshank (installs PyTorch)
#   make test-clients-quick
#                       run only magika, as CI does
#   make bench          time the suite beside the peers (installs PyTorch); ARGS=--help for options
#   make bench-gpu      the same for GPUs (installs CLBlast and OpenCV 4)
#   make bench-scaling  load graphs of 10,000 and 100,000 nodes
#   make docs           rewrite docs/operators.md from the registry
#   make lint           check formatting, types and layering
#   make format         reformat the sources
#   make clean          remove the build, but keep .venv and the exported models in .cache
#
# CMAKE_DEFINES="NAME=VALUE ..." sets CMake options.

PYTHON ?= python3
export JOBS ?= $(shell nproc)
FUZZERS ?= reader run legacy
FUZZ_SECONDS ?= 900

BIN := .venv/bin
CXX_SOURCES = $(shell find bench examples include python src tests tools -name '*.cpp' -o -name '*.h')
CMAKE_OPTIONS = $(addprefix -D,$(CMAKE_DEFINES))
KERNEL_TESTS = $(addprefix test-kernels-,x86 aarch64 armv7)
# What clang says of g++'s flags, precompiled headers and library. g++ itself checks for deprecations.
TIDY_NOISE = unknown-warning-option ignored-optimization-argument ignored-gch deprecated-declarations
PLUGIN_FLAGS = -std=c++20 -isystem $(shell llvm-config-19 --includedir)

# Names the stamps of the given lists in requirements/.
needs = $(patsubst %,.venv/%.installed,$(1))

# Builds in build/ with the given CMake options, and installs the result as an editable package.
install = $(BIN)/pip install --quiet --no-build-isolation --editable . \
	--config-settings=build-dir=build \
	$(addprefix --config-settings=cmake.define.,CMAKE_EXPORT_COMPILE_COMMANDS=ON $(1) $(CMAKE_DEFINES))

# Builds the given targets in build-address/ or build-thread/.
sanitized = cmake -S . -B build-$(1) -G Ninja -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None \
	-DREDSHANK_BUILD_TESTS=ON -DREDSHANK_SANITIZE=$(1) && \
	cmake --build build-$(1) --parallel $(JOBS) --target $(2)

.PHONY: demo build wheel build-tests docs lint format clean system-packages clang-tools sanitizers
.PHONY: test test-sanitize test-address test-thread fuzz test-trained test-clients test-clients-quick
.PHONY: test-platforms $(KERNEL_TESTS) test-inner-loops test-aarch64 test-windows test-bare-metal
.PHONY: test-frameworks test-package test-ray test-gpu test-gpu-quick software-gpus bench bench-gpu bench-scaling
.NOTPARALLEL: # Targets share one environment and one build, which is parallel within itself.

demo: build $(call needs,demo)
	$(BIN)/python examples/rank_sentences.py

build: $(call needs,build)
	$(call install)

# The wheel is built from the sdist, and then given copies of the system's libraries that it needs.
wheel: $(call needs,package)
	rm -rf build-wheel dist
	$(BIN)/python -m build --outdir build-wheel \
		$(addprefix --config-setting=cmake.define.,$(CMAKE_DEFINES))
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --lib-sdir /lib --wheel-dir dist build-wheel/*.whl
	cp build-wheel/*.tar.gz dist

build-tests: $(call needs,build)
	$(call install,REDSHANK_BUILD_TESTS=ON)

test: build-tests $(call needs,test)
	ctest --test-dir build --output-on-failure --no-tests=error --parallel $(JOBS)
	$(BIN)/pytest

test-sanitize: test-address test-thread

# Some tests start threads in a forked child, which TSan otherwise refuses.
test-thread: export TSAN_OPTIONS = die_after_fork=0
test-address test-thread: test-%: sanitizers
	$(call sanitized,$*,redshank_kernel_tests redshank_tests redshank_ort_tests)
	build-$*/tests/kernels/redshank_kernel_tests --gtest_brief=1
	build-$*/tests/redshank_tests --gtest_brief=1
	build-$*/tests/redshank_ort_tests --gtest_brief=1

# A fuzzer stops at its first finding, and leaves the model in build-address/.
fuzz: sanitizers build $(call needs,test)
	$(call sanitized,address,$(addprefix redshank_fuzz_,$(FUZZERS)))
	$(BIN)/python -m tests.fuzz.write_corpus build-address
	cd build-address && for fuzzer in $(FUZZERS); do \
		mkdir -p corpus-$$fuzzer && \
		tests/fuzz/redshank_fuzz_$$fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=24000 -timeout=60 \
			-malloc_limit_mb=128 corpus-$$fuzzer seeds-$$fuzzer || exit; \
	done

test-platforms: $(KERNEL_TESTS) test-inner-loops test-aarch64 test-windows test-bare-metal

$(KERNEL_TESTS): test-kernels-%:
	tests/platforms/kernels.sh $* $(CMAKE_OPTIONS)

test-inner-loops: test-kernels-x86 test-kernels-aarch64 clang-tools
	$(PYTHON) tests/platforms/inner_loops.py

test-aarch64 test-windows: test-%: $(call needs,test)
	tests/platforms/$*.sh $(CMAKE_OPTIONS)

test-bare-metal:
	tests/platforms/bare_metal.sh $(CMAKE_OPTIONS)

test-gpu test-gpu-quick: export TESTS_NEED_GPU = 1
test-gpu: software-gpus build $(call needs,test export)
	$(BIN)/pytest tests/python/gpu tests/devices

test-gpu-quick: software-gpus build $(call needs,test)
	$(BIN)/pytest tests/devices -m quick

test-trained: build $(call needs,test export classical)
	$(BIN)/pytest tests/trained

test-frameworks: build $(call needs,test mxnet opencv4 tensorflow)
	@tools/install_packages.sh libgomp1 libquadmath0
	$(BIN)/pytest tests/frameworks

test-package: wheel $(call needs,test)
	$(BIN)/pytest tests/package

test-ray: build $(call needs,test ray)
	$(BIN)/pytest tests/ray_cluster

test-clients: build-tests $(call needs,test clients export)
	$(BIN)/pytest tests/clients

test-clients-quick: build $(call needs,test clients)
	$(BIN)/pytest tests/clients/test_applications.py -k magika

bench: build $(call needs,bench export classical)
	$(BIN)/python -m bench $(ARGS)

bench-gpu: build $(call needs,bench export opencv4)
	@tools/install_packages.sh libclblast1
	$(BIN)/python -m bench gpu $(ARGS)

bench-scaling: build $(call needs,test)
	$(BIN)/python -m bench.scaling $(ARGS)

docs: build-tests
	cp build/tools/operators.md docs/

# mypy reads the types of onnx, which the tests install.
# clang-tidy takes every file in the build but nanobind's own, which lie in site-packages.
lint: clang-tools build-tests build/tidy_scope.so $(call needs,lint test)
	@clang-format-19 --dry-run --Werror $(CXX_SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/check_layers.py
	run-clang-tidy-19 -p build -j $(JOBS) -quiet -warnings-as-errors='*' -load build/tidy_scope.so \
		$(addprefix -extra-arg=-Wno-,$(TIDY_NOISE)) '^(?!.*(/site-packages/|/cmake_pch))'
	clang-tidy-19 --quiet --load build/tidy_scope.so tools/tidy_scope.cpp -- $(PLUGIN_FLAGS)

build/tidy_scope.so: tools/tidy_scope.cpp | clang-tools
	$(CXX) $(PLUGIN_FLAGS) -shared -fPIC -o $@ $<

format: clang-tools $(call needs,lint)
	@clang-format-19 -i $(CXX_SOURCES)
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format

clean:
	rm -rf build build-* dist .mypy_cache .pytest_cache .ruff_cache

system-packages:
	@tools/install_packages.sh $$(cat packages.txt)

sanitizers: system-packages
	@tools/install_packages.sh clang-19 libclang-rt-19-dev llvm-19

software-gpus:
	@tools/install_packages.sh ocl-icd-libopencl1 pocl-opencl-icd libegl-mesa0 libgl1-mesa-dri oclgrind

clang-tools:
	@tools/install_packages.sh clang-format-19 clang-tidy-19 libclang-19-dev llvm-19 llvm-19-dev

$(BIN)/pip: | system-packages
	$(PYTHON) -m venv .venv

.venv/%.installed: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

# These cannot share an environment with the rest, so each has a folder for PYTHONPATH.
$(call needs,mxnet opencv4 tensorflow): .venv/%.installed: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-warn-conflicts --upgrade --target .venv/$* --requirement $<
	@touch $@
