# The versions of Python and Java that Debian lacks. Without micromamba, their tests are skipped.

.PHONY: runtimes

PYTHON_VERSIONS := 3.9 3.10 3.12 3.13 3.13t 3.14 3.14t 3.15
JAVA_VERSIONS := 11 21 25

# From 3.13 on, the name of a build ends in its ABI, such as cp313t for a free-threaded one.
python_package = python=$(1:t=).*$(if $(filter 3.9 3.10 3.12,$1),,=*_cp$(subst .,,$1))

# from_conda PACKAGE
from_conda = ! command -v micromamba >/dev/null || { micromamba create -q -y -p $(abspath $(@D)) \
	--override-channels -c conda-forge '$1' && touch $@; }

$(BUILD)/runtimes/python-%/ready: | $(AFTER_DEPS)
	@echo "  CONDA   python $*"
	$(Q)$(call from_conda,$(call python_package,$*))

$(BUILD)/runtimes/java-%/ready: | $(AFTER_DEPS)
	@echo "  CONDA   openjdk $*"
	$(Q)$(call from_conda,openjdk=$*)

# One at a time, since they share a cache of packages.
runtimes: | $(AFTER_DEPS) $(BUILD)/conda/ready
	$(Q)$(MAKE) --no-print-directory -s -j1 $(PYTHON_VERSIONS:%=$(BUILD)/runtimes/python-%/ready) \
		$(JAVA_VERSIONS:%=$(BUILD)/runtimes/java-%/ready)
