.PHONY: wheel test-installs test-cuda-link

# The sdist, and a wheel of the CPU back end built from it, in dist/. micromamba fetches a compiler
# that links against an old glibc. Its `specs` file would put its own folder on the wheel's RPATH.
GLIBC := 2.28
MACHINE := $(shell uname -m)
CONDA_PLATFORM := linux-$(MACHINE:x86_64=64)
MANYLINUX := $(abspath $(BUILD))/manylinux
MANYLINUX_CC := $(MANYLINUX)/bin/$(MACHINE)-conda-linux-gnu-gcc
$(MANYLINUX_CC):
	micromamba create --yes --quiet --prefix $(MANYLINUX) --channel conda-forge \
		gcc_impl_$(CONDA_PLATFORM)=14 sysroot_$(CONDA_PLATFORM)=$(GLIBC)
	rm $(MANYLINUX)/lib/gcc/*/*/specs

wheel: $(MANYLINUX_CC) $(call needs,wheel)
	rm -rf $(BUILD)/wheel
	CC=$(MANYLINUX_CC) $(PYTHON) -m build --installer=uv --outdir $(BUILD)/wheel \
		-Ccmake.define.TENSIFT_CUDA=OFF
	$(VENV)/bin/auditwheel repair --only-plat --plat manylinux_$(subst .,_,$(GLIBC))_$(MACHINE) \
		--wheel-dir dist $(BUILD)/wheel/*.whl
	cp $(BUILD)/wheel/*.tar.gz dist

# Installs tensift in every way that docs/install.md gives, outside the checkout, and puts each to
# work. It needs git, pkg-config, a C++ compiler and micromamba. That also fetches ONNX Runtime's
# header, to check our declarations against, unless ONNXRUNTIME_PREFIX has it under include/.
FETCHED_ONNXRUNTIME := $(abspath $(BUILD))/onnxruntime
ONNXRUNTIME_PREFIX ?= $(FETCHED_ONNXRUNTIME)
$(FETCHED_ONNXRUNTIME)/include:
	micromamba create --yes --quiet --no-deps --prefix $(FETCHED_ONNXRUNTIME) \
		--channel conda-forge 'onnxruntime-cpp=*=*cpu'

# Each way compiles the library again, so the kernels are not copied for each width.
test-installs: $(abspath $(ONNXRUNTIME_PREFIX))/include $(call needs,build installs)
	CFLAGS=-DTSF_UNSPECIALISED ONNXRUNTIME_PREFIX=$(abspath $(ONNXRUNTIME_PREFIX)) \
		$(PYTHON) -m pytest -q tests/installs $(ARGS)

# Those builds are for the CPU. With CUDA, tensift.pc must name all that a plain C program needs,
# and the default GPUs must not stop a build whose nvcc is too old for them.
test-cuda-link: $(if $(NVCC),,$(call needs,nvcc)) build-cuda
	$(CMAKE) --build $(BUILD)/cuda --target tensift_static -- --quiet
	$(CC) -static examples/c/lookup.c -o $(BUILD)/cuda/lookup -Iinclude -L$(BUILD)/cuda/src \
		$$(pkg-config --static --libs $(BUILD)/cuda/tensift.pc)
	$(BUILD)/cuda/lookup | grep "4 distinct ids"
	env -u CUDAARCHS REAL_NVCC="$(or $(NVCC),$(FETCHED_NVCC))" $(CMAKE) --fresh -S . -B $(BUILD)/old-nvcc \
		--log-level=WARNING -DTENSIFT_BUILD_TESTS=OFF -DCMAKE_CUDA_COMPILER=$(CURDIR)/tests/installs/old_nvcc
