# `make soak` runs the agent for SOAK_MINUTES while binaries come and go. Included by the Makefile.

SOAK_MINUTES ?= 30

.PHONY: soak
soak: $(BUILD)/tallyprof tools-and-workloads
	$(Q)tests/soak/soak.sh $(BUILD) $(SOAK_MINUTES)
