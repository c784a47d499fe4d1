.PHONY: test-emulated check-cuda gpu-report test-gpu bench-gpu

# ---- Without a GPU ----

EMULATED_FLAGS := -g1 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
CMAKE_FLAGS_emulated := -DTENSIFT_TEST_EMULATED=ON -DCMAKE_BUILD_TYPE=None \
	-DCMAKE_C_FLAGS="$(EMULATED_FLAGS) -DTSF_UNSPECIALISED" -DCMAKE_CXX_FLAGS="$(EMULATED_FLAGS)"
CMAKE_TARGETS_emulated := conformance_emulated
test-emulated: build-emulated
	$(CTEST) --test-dir $(BUILD)/emulated --tests-regex ^emulated_ $(ARGS)

NVCC ?= $(shell command -v nvcc)
FETCHED_NVCC := $$(echo $(VENV)/lib/python*/site-packages/nvidia/cu13/bin/nvcc)
CMAKE_FLAGS_cuda := -DTENSIFT_CUDA=ON -DTENSIFT_WERROR=ON \
	-DCMAKE_CUDA_COMPILER="$(or $(NVCC),$(FETCHED_NVCC))"
CMAKE_TARGETS_cuda := conformance_gpu no_device cub_select
check-cuda: $(if $(NVCC),,$(call needs,nvcc)) build-cuda
	$(CTEST) --test-dir $(BUILD)/cuda --tests-regex ^cuda_build_

# ---- With one ----
# These download nothing: they use the CMake, nvcc and Python packages that are installed already.
# make/gpu_report/steps.py has the steps. The settings are:
#   OUT=folder                       where summary.md, the logs and the times go
#   STEPS="c python"                 runs only these of c, python, sanitizer, benchmark and large
#   ARGS="unique_zipf --torch-only"  goes to the benchmark: here, some rows against one peer
#   PREBUILT=folder                  uses the package tensift and the program conformance_gpu there
#   REHEARSE=1                       takes the steps on CPU tensors, as CI does

# From make 4.4, $(shell) sees the PATH that leads to our own environment, which has no CuPy.
SYSTEM_PYTHON = $(shell PATH='$(subst $(VENV)/bin:,,$(PATH))'; command -v $(HOST_PYTHON))
GPU_PYTHON ?= $(if $(REHEARSE),$(PYTHON),$(SYSTEM_PYTHON))
OUT ?= $(BUILD)/gpu-report
GPU_REPORT = $(GPU_PYTHON) make/gpu_report --out "$(OUT)" --jobs $(JOBS) --werror $(WERROR) \
	--tree $(BUILD)/gpu$(if $(REHEARSE),-rehearsal --rehearse) --benchmark="$(ARGS)" \
	$(addprefix --nvcc ,$(NVCC)) $(addprefix --prebuilt ,$(PREBUILT))

gpu-report test-gpu bench-gpu: $(if $(filter $(PYTHON),$(GPU_PYTHON)),$(call needs,build test))
gpu-report:
	$(GPU_REPORT) $(STEPS)

test-gpu:
	$(GPU_REPORT) --long $(or $(STEPS),c python sanitizer $(if $(REHEARSE),,large))

bench-gpu:
	$(GPU_REPORT) --long benchmark
