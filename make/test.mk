# ARGS goes to the test runner, as in `make test-python ARGS="-k unique"`.
.PHONY: test test-c test-python test-slow demo

test: test-c test-python

test-c: build-release
	$(CTEST) --test-dir $(BUILD)/release $(ARGS)

# The tests that need PyTorch are in test-pytorch.
test-python: $(PACKAGE) $(call needs,core)
	$(PYTHON) -m pytest -q tests/python $(ARGS)

test-slow: build-release $(PACKAGE) $(call needs,test)
	$(BUILD)/release/tests/c/slow_tests
	$(PYTHON) -m pytest -q tests/python -m slow

demo: $(PACKAGE) $(call needs,demo)
	$(PYTHON) examples/python/demo.py
