# Installs tensift in every way that docs/install.md gives, outside the checkout, and puts each to
# work. It needs git, pkg-config, a C++ compiler, and ONNX Runtime's header, to check our
# declarations against. micromamba fetches that, unless ONNXRUNTIME_PREFIX has it under include/.
.PHONY: test-installs test-cuda-link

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
