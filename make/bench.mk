# ARGS goes to the program, as in `make bench-sweep ARGS=unique`. ARGS=--help lists the options.
.PHONY: bench-jobs bench-programs bench-specialists bench-sweep bench-kernels bench-strategies bench-change bench-lanes

bench-jobs: $(PACKAGE) $(call needs,bench)
	$(PYTHON) -m bench.whole.table $(ARGS)

# Needs micromamba. PyPI's torchvision would not load beside conda-forge's PyTorch.
$(PROGRAMS)/torchvision.added: | $(PROGRAMS_PYTHON)
	micromamba install --yes --quiet --prefix $(PROGRAMS) --channel conda-forge torchvision
	touch $@
bench-programs: $(PACKAGE) $(PROGRAMS)/torchvision.added $(call programs_need,pyg programs)
	$(PROGRAMS_PYTHON) -m bench.programs.table $(ARGS)

# Needs micromamba, for Highway and Boost. Everyone gets huge pages, and reuses freed memory.
SPECIALISTS := $(abspath $(BUILD))/specialists
$(SPECIALISTS)/include:
	micromamba create --yes --quiet --prefix $(SPECIALISTS) --channel conda-forge libhwy libboost-headers
$(SPECIALISTS)/libpeers.so: bench/specialists/peers.cpp | $(SPECIALISTS)/include
	$(CXX) -std=c++17 -O3 -march=native -DNDEBUG -Wall -Wextra -shared -fPIC $< -o $@ \
		-isystem $(SPECIALISTS)/include -L$(SPECIALISTS)/lib -Wl,-rpath,$(SPECIALISTS)/lib -lhwy_contrib -lhwy
bench-specialists: $(PACKAGE) $(call needs,bench specialists) $(SPECIALISTS)/libpeers.so
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184 \
		$(PYTHON) -m bench.specialists.table $(ARGS) --peers-library $(SPECIALISTS)/libpeers.so

bench-sweep: $(PACKAGE) $(call needs,bench)
	$(PYTHON) -m bench.sweep $(ARGS)

# The rest are C programs, for which ARGS is part of the name of a kernel or workload.
TIME_CALLS := $(BUILD)/release/tests/bench/time_calls

bench-kernels: release-check_kernels
	$(BUILD)/release/tests/kernels/check_kernels --time $(ARGS)

bench-strategies: release-time_calls
	$(TIME_CALLS) $(ARGS)

# A model of 16 cores. ARGS may start with another number, and then --loops, which lists each loop.
bench-lanes: release-model_lanes
	$(BUILD)/release/tests/bench/model_lanes $(ARGS)

# Races the working tree against the commit BASE.
BASE ?= HEAD
BASE_TREE = $(BUILD)/base/$(shell git rev-parse --short $(BASE))
bench-change: library release-time_calls
	test -d $(BASE_TREE) || { mkdir -p $(BASE_TREE) && git archive $(BASE) | tar -x -C $(BASE_TREE); }
	$(CMAKE) -S $(BASE_TREE) -B $(BASE_TREE)/build -G Ninja --log-level=WARNING -DTENSIFT_CUDA=OFF \
		-DTENSIFT_BUILD_TESTS=OFF -DTENSIFT_ONNXRUNTIME=OFF
	$(CMAKE) --build $(BASE_TREE)/build --target tensift -- --quiet
	$(TIME_CALLS) $(BASE_TREE)/build/src/libtensift.so $(SHARED_LIBRARY) $(ARGS)
