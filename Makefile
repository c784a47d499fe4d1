# Each target sets up its Python packages under build/. It needs a C compiler and Python 3.11 or later.

.PHONY: help clean
help:
	@echo "make demo           run the operators on a real photograph"
	@echo "make test           the C tests, and the Python tests that need no PyTorch"
	@echo "make wheel          a manylinux wheel and the sdist, in dist/; needs micromamba"
	@echo "make lint           check the code; make format mends its layout"
	@echo "make bench-jobs     whole jobs against other libraries; bench-sweep times calls"
	@echo "make bench-programs  other libraries' calls, without and with patch(); needs micromamba"
	@echo "make bench-specialists  calls against an expert's pick of libraries; needs micromamba"
	@echo "make bench-torch-scatter  tensift.torch_scatter against that package, which it compiles"
	@echo "make bench-change   the speed against the commit BASE; also bench-strategies, -kernels, -lanes"
	@echo "make test-slow      the tests that take gigabytes"
	@echo "make test-tiers     the NEON and AVX-512 kernels, emulated"
	@echo "make test-emulated  the CUDA back end without a GPU; check-cuda compiles it with nvcc"
	@echo "make gpu-report     test and time it on a GPU; test-gpu and bench-gpu take longer"
	@echo "make test-pytorch   that integration, as do test-dask, -onnx and -pyg"
	@echo "make test-oldest-pytorch  most of those on the oldest PyTorch; needs micromamba"
	@echo "make test-patch     NumPy's and PyTorch's own tests, patched; also bench-patch, -jax, -dask, -onnx"
	@echo "make test-installs  every way to install, outside the checkout"
	@echo "make test-abi       that the interfaces have only grown; record-abi records their growth"
	@echo "make test-origins   compare with and time MegEngine, MindSpore and MNN"
	@echo "make sanitize       the C tests under ASan with UBSan, and under TSan"
	@echo "make test-tsan-python  threads that share the pool, a KeyTable and a patch, under TSan"
	@echo "make fuzz           each fuzz target for FUZZ_SECONDS; needs clang"
	@echo "make coverage       the lines of the CPU library that the C tests reach"
	@echo "make clean          remove build/"

clean:
	rm -rf $(BUILD)

include make/setup.mk
include $(filter-out make/setup.mk,$(wildcard make/*.mk))
