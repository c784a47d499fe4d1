# The instruction sets that this processor may lack: NEON through qemu-user, and AVX-512 through SIMDe.
# These need Debian's qemu-user and the cross compiler for the other architecture, and micromamba.
.PHONY: test-tiers test-neon test-avx512

MACHINE := $(shell uname -m)
SIMDE := $(abspath $(BUILD))/simde

# Each takes an architecture.
cross_flags = -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$(1) -DCMAKE_CXX_COMPILER=OFF \
	-DCMAKE_C_COMPILER=$(1)-linux-gnu-gcc
emulator = $(if $(filter $(1),$(MACHINE)),,qemu-$(1) -cpu max -L /usr/$(1)-linux-gnu)

test-tiers: test-neon test-avx512

CMAKE_FLAGS_neon := $(call cross_flags,aarch64)
CMAKE_TARGETS_neon := check_kernels cpu_tests
test-neon: RUN := $(call emulator,aarch64)

CMAKE_FLAGS_avx512 := $(call cross_flags,x86_64) -DTENSIFT_SIMDE_INCLUDE=$(SIMDE)/include
CMAKE_TARGETS_avx512 := check_kernels cpu_tests
test-avx512: RUN := $(call emulator,x86_64)
configure-avx512: $(SIMDE)/include
$(SIMDE)/include:
	micromamba create --yes --quiet --prefix $(SIMDE) --channel conda-forge simde=0.8.2

test-neon test-avx512: test-%: build-%
	$(RUN) $(BUILD)/$*/tests/kernels/check_kernels --expect $*
	$(RUN) $(BUILD)/$*/tests/c/cpu_tests example float_mode --cases 1500 \
		$(addprefix generated_,select dedupe scatter gather segment softmax top_k key_table)
	$(RUN) $(BUILD)/$*/tests/c/cpu_tests generated_long --cases 30
