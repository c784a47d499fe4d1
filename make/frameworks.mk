# The PyTorch operators, tensift.dask and patch(). Their tests are left out of `make test`.
.PHONY: test-pytorch test-oldest-pytorch test-dask test-patch bench-dask bench-patch

test-pytorch test-dask: test-%: $(PACKAGE) $(call needs,test)
	$(PYTHON) -m pytest -q tests/python -m $* $(ARGS)

# The oldest PyTorch that docs/pytorch.md names, as conda-forge's small build for the CPU. The
# extension has Python's stable ABI, so the package that is built already serves there too.
OLDEST := $(abspath $(BUILD))/oldest-pytorch
$(OLDEST)/bin/python:
	micromamba create --yes --quiet --prefix $(OLDEST) --channel conda-forge python=3.11 \
		'pytorch-cpu=2.10=*generic*' numpy ml_dtypes pytest hypothesis

test-oldest-pytorch: $(PACKAGE) $(OLDEST)/bin/python
	ln -sfn $(VENV)/lib/python*/site-packages/tensift $(OLDEST)/lib/python3.11/site-packages/tensift
	$(OLDEST)/bin/python -m pytest -q -m pytorch tests/python/test_torch_*.py \
		-k 'not (inductor or generated or test_scatters or second_derivatives)' $(ARGS)

# NumPy's and PyTorch's own tests, under patch().
test-patch: $(PACKAGE) $(call needs,test)
	$(PYTHON) -m pytest -q tests/peers $(ARGS)

# The hooks in PyTorch Geometric, against that library itself.
.PHONY: test-pyg
test-pyg: $(PACKAGE) $(call programs_need,pyg)
	$(PROGRAMS_PYTHON) -m pytest -q tests/pyg $(ARGS)

bench-patch: $(PACKAGE) $(call needs,test)
	THP_MEM_ALLOC_ENABLE=1 $(PYTHON) -m bench.patched_calls $(ARGS)

bench-dask: $(PACKAGE) $(call needs,test flox)
	$(PYTHON) -m bench.dask_unique $(ARGS)
	$(PYTHON) -m bench.dask_labels
