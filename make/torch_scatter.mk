# Needs micromamba and a C++ compiler. The package is built into a folder of its own, since PyTorch
# Geometric would use it if the environment had it.
.PHONY: bench-torch-scatter

TORCH_SCATTER := $(abspath $(BUILD))/torch-scatter
$(TORCH_SCATTER)/torch_scatter: | $(PROGRAMS_PYTHON)
	$(PROGRAMS_PYTHON) -m pip install --quiet --no-deps --no-build-isolation \
		--target $(TORCH_SCATTER) torch_scatter==2.1.2

bench-torch-scatter: $(PACKAGE) $(TORCH_SCATTER)/torch_scatter
	PYTHONPATH=$(TORCH_SCATTER) $(PROGRAMS_PYTHON) -m bench.torch_scatter_calls $(ARGS)
