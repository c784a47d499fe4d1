# The public C and Python interfaces may only grow: see docs/guarantees.md. These need Debian's
# abigail-tools, and the test needs the cross compiler for the other architecture.
.PHONY: test-abi record-abi

test-abi: $(PACKAGE) $(call needs,test)
	$(PYTHON) -m pytest -q tests/abi $(ARGS)

record-abi: $(PACKAGE) $(call needs,test)
	$(PYTHON) tests/abi/facts.py
