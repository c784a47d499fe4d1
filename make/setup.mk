# What the other makefiles build on: one virtual environment, and CMake trees beside it.

BUILD ?= build
HOST_PYTHON ?= python3
WERROR ?= OFF
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

VENV := $(abspath $(BUILD))/venv
PYTHON := $(VENV)/bin/python
INSTALL := $(VENV)/bin/uv pip install --quiet --python $(PYTHON)
export PATH := $(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

# By full path, because make looks a plain command up in the PATH that it started with.
CMAKE := $(VENV)/bin/cmake
CTEST := $(VENV)/bin/ctest --output-on-failure --no-tests=error --parallel $(JOBS)

# Targets share the environment and the processors; each is parallel inside.
.NOTPARALLEL:

$(VENV)/bin/uv:
	$(HOST_PYTHON) -m venv $(VENV)
	$(PYTHON) -m pip install --quiet uv

# A target that depends on $(call needs,NAME...) gets the packages in requirements/NAME.txt.
needs = $(patsubst %,$(VENV)/%.installed,$(1))
.PRECIOUS: $(VENV)/%.installed
$(VENV)/%.installed: requirements/%.txt | $(VENV)/bin/uv
	$(INSTALL) --requirements $<
	touch $@
$(call needs,test): requirements/core.txt

# The Python package, for the CPU alone, installed from this checkout.
PACKAGE := $(VENV)/package.built
PACKAGE_SOURCES := pyproject.toml CMakeLists.txt \
	$(shell find include src python integrations -type f -not -path '*/__pycache__/*')
INSTALL_PACKAGE := $(INSTALL) --no-build-isolation --reinstall-package tensift . \
	-C build-dir=$(BUILD)/package -C cmake.define.TENSIFT_CUDA=OFF \
	-C cmake.define.TENSIFT_WERROR=$(WERROR)
$(PACKAGE): $(PACKAGE_SOURCES) $(call needs,build)
	$(INSTALL_PACKAGE)
	touch $@

# A second environment, from micromamba, has a PyTorch on which PyTorch Geometric imports. It links
# to the package above. $(call programs_need,NAME...) adds requirements/NAME.txt to it.
PROGRAMS := $(abspath $(BUILD))/programs
PROGRAMS_PYTHON := $(PROGRAMS)/bin/python
$(PROGRAMS_PYTHON): | $(PACKAGE)
	micromamba create --yes --quiet --prefix $(PROGRAMS) --channel conda-forge python=3.11 \
		pytorch-cpu=2.13 numpy pytest
	ln -s $(VENV)/lib/python*/site-packages/tensift $(PROGRAMS)/lib/python3.11/site-packages
programs_need = $(patsubst %,$(PROGRAMS)/%.installed,$(1))
$(PROGRAMS)/%.installed: requirements/%.txt | $(PROGRAMS_PYTHON)
	$(VENV)/bin/uv pip install --quiet --python $(PROGRAMS_PYTHON) --requirements $<
	touch $@

# configure-NAME makes the CPU-only tree $(BUILD)/NAME with $(CMAKE_FLAGS_NAME); build-NAME builds it.
DLPACK_HEADERS := $(VENV)/lib/python*/site-packages/tvm_ffi/include
.PHONY: always
configure-%: $(call needs,build) always
	$(CMAKE) -S . -B $(BUILD)/$* -G Ninja --log-level=WARNING -DTENSIFT_CUDA=OFF \
		-DTENSIFT_WERROR=$(WERROR) -DTENSIFT_DLPACK_INCLUDE="$$(echo $(DLPACK_HEADERS))" \
		$(CMAKE_FLAGS_$*)
build-%: configure-%
	$(CMAKE) --build $(BUILD)/$* $(addprefix --target ,$(CMAKE_TARGETS_$*)) -- --quiet

SHARED_LIBRARY := $(BUILD)/release/src/libtensift.so
.PHONY: library
library: release-tensift release-tensift_static

# release-NAME builds just that CMake target.
release-%: configure-release
	$(CMAKE) --build $(BUILD)/release --target $* -- --quiet
