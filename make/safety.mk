# docs/guarantees.md says what each of these shows.
.PHONY: sanitize test-asan test-tsan test-tsan-python fuzz coverage

CHECKED_BUILD := -DCMAKE_BUILD_TYPE=None
# Instrumenting a copy of each kernel for each width would take minutes.
CHECKED_CFLAGS := -O1 -g1 -fno-omit-frame-pointer -DTSF_UNSPECIALISED
ADDRESS_CFLAGS := $(CHECKED_CFLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all

sanitize: test-asan test-tsan

CMAKE_FLAGS_asan := $(CHECKED_BUILD) -DCMAKE_C_FLAGS="$(ADDRESS_CFLAGS)"
test-asan: build-asan
	$(CTEST) --test-dir $(BUILD)/asan $(ARGS)

# The races are on purpose, and TSan does not follow threads that start after a fork.
CMAKE_FLAGS_tsan := $(CHECKED_BUILD) -DCMAKE_C_FLAGS="$(CHECKED_CFLAGS) -fsanitize=thread"
CMAKE_TARGETS_tsan := cpu_tests
test-tsan: build-tsan
	TSAN_OPTIONS=halt_on_error=1 $(CTEST) --test-dir $(BUILD)/tsan \
		--tests-regex 'chunks|strategies|threads' $(ARGS)

# TSan cannot see how OpenMP orders PyTorch's threads, so that gets one.
TSAN_SITE := $(abspath $(BUILD))/tsan-site
test-tsan-python: $(call needs,build test)
	$(INSTALL) --no-build-isolation --no-deps --reinstall --target $(TSAN_SITE) . \
		-C build-dir=$(BUILD)/tsan-package -C cmake.build-type=None -C install.strip=false \
		-C cmake.define.TENSIFT_CUDA=OFF -C cmake.define.TENSIFT_ONNXRUNTIME=OFF \
		-C cmake.define.CMAKE_C_FLAGS="$(CHECKED_CFLAGS) -fsanitize=thread"
	LD_PRELOAD=$$($(CC) -print-file-name=libtsan.so) PYTHONPATH=$(TSAN_SITE) \
		OMP_NUM_THREADS=1 TENSIFT_NUM_THREADS=4 TSAN_OPTIONS=halt_on_error=1 \
		$(PYTHON) -m pytest -qs $(patsubst %,tests/python/test_%.py,binding_runtime key_table patch) \
		-k 'threads and not fork' $(ARGS)

# A corpus grows in $(BUILD)/fuzz/corpus. Giving a target a saved crash file replays it.
CLANG ?= clang
FUZZ_SECONDS ?= 900
FUZZ_FAMILIES ?= select dedupe scatter gather segment softmax sort key_table strings
CMAKE_FLAGS_fuzz := $(CHECKED_BUILD) -DCMAKE_C_COMPILER=$(CLANG) -DTENSIFT_TEST_FUZZ=ON \
	-DCMAKE_C_FLAGS="$(ADDRESS_CFLAGS)"
CMAKE_TARGETS_fuzz := $(addprefix fuzz_,$(FUZZ_FAMILIES))
# The fuzzer favours quick inputs, and by itself seldom reaches the loops that need large ones. So it
# starts from random seeds whose first byte chooses the largest sizes.
fuzz: build-fuzz
	rm -rf $(BUILD)/fuzz/seeds && mkdir $(BUILD)/fuzz/seeds
	$(PYTHON) -c 'import random; [open(f"$(BUILD)/fuzz/seeds/{i}", "wb").write( \
		b"\xff" + random.Random(i).randbytes(200)) for i in range(2 * $(FUZZ_SECONDS))]'
	cd $(BUILD)/fuzz && mkdir -p $(addprefix corpus/,$(FUZZ_FAMILIES)) && \
	printf '%s\n' $(FUZZ_FAMILIES) | xargs -P $(JOBS) -I FAMILY sh -c \
		'tests/fuzz/fuzz_FAMILY corpus/FAMILY seeds -max_total_time=$(FUZZ_SECONDS) -max_len=1024 \
		-len_control=0 -entropic_scale_per_exec_time=1 -timeout=60 -seed=1 2>FAMILY.log \
		&& echo "FAMILY: $$(tail -n 1 FAMILY.log)" || { tail -n 60 FAMILY.log; exit 1; }'

CMAKE_FLAGS_coverage := $(CHECKED_BUILD) \
	-DCMAKE_C_FLAGS="-Og --coverage -fprofile-update=atomic -fprofile-filter-files=src/ -DTSF_UNSPECIALISED"
coverage: build-coverage $(call needs,coverage)
	find $(BUILD)/coverage -name '*.gcda' -delete
	$(CTEST) --test-dir $(BUILD)/coverage
	$(PYTHON) -m gcovr --filter src/ --merge-mode-functions=merge-use-line-min \
		--txt --print-summary --fail-under-line 98 $(BUILD)/coverage/src
