# Compares the founding operators' results, and then their speed, with MegEngine, MindSpore and MNN
# themselves. It downloads 2 GB, so CI leaves it out. megengine has no wheel for a recent Python: name
# an old one as MEGENGINE_PYTHON, or micromamba fetches one from conda-forge.
.PHONY: test-origins

ORIGINS := $(abspath $(BUILD))/origins
MEGENGINE_PYTHON ?= $(ORIGINS)/python3.9/bin/python

ORIGIN_PACKAGES_megengine := megengine==1.13.0 'numpy<2' 'setuptools<80'
ORIGIN_PACKAGES_mindspore := mindspore==2.10.0
ORIGIN_PACKAGES_mnn := MNN==3.6.1 numpy

$(ORIGINS)/python3.9/bin/python:
	micromamba create --yes --quiet --prefix $(ORIGINS)/python3.9 --channel conda-forge python=3.9

$(ORIGINS)/%.installed: | $(VENV)/bin/uv
	$(VENV)/bin/uv venv --quiet --clear --python $(or $(ORIGIN_PYTHON),$(PYTHON)) $(ORIGINS)/$*
	$(VENV)/bin/uv pip install --quiet --python $(ORIGINS)/$* $(ORIGIN_PACKAGES_$*)
	touch $@
$(ORIGINS)/megengine.installed: ORIGIN_PYTHON := $(MEGENGINE_PYTHON)
$(ORIGINS)/megengine.installed: | $(filter $(ORIGINS)/%,$(MEGENGINE_PYTHON))

test-origins: $(PACKAGE) $(call needs,core) $(patsubst %,$(ORIGINS)/%.installed,megengine mindspore mnn)
	ORIGIN_ENVIRONMENTS=$(ORIGINS) $(PYTHON) -m pytest -v tests/origins $(ARGS)
	ORIGIN_ENVIRONMENTS=$(ORIGINS) PYTHONPATH=. $(PYTHON) tests/origins/time_origins.py
