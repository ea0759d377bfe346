# The sanitized build, which the unit tests and the fuzzers share. Included after tests/tests.mk.

.PHONY: fuzz fuzz-programs sanitized-programs

FUZZ_SECONDS ?= 600
FUZZ_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))
# The depth of the stack varies with its address, and would make the short pass vary too.
SANITIZED_CFLAGS := -O1 -gline-tables-only -fdebug-info-for-profiling \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fno-sanitize-coverage=stack-depth

$(FUZZ_PROGRAMS): %: %.o $(LIBRARY_OBJECTS)
	@echo "  LINK    $@"
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/fuzz/config_fuzz: $(addprefix $(BUILD)/user/cli/,config.o options.o values.o)
$(BUILD)/tests/fuzz/aws_fuzz: $(addprefix $(BUILD)/user/fleet/sinks/,aws_file.o aws_keys.o aws_process.o aws_reply.o http_client.o settings.o)
$(BUILD)/tests/fuzz/origin_fuzz: $(addprefix $(BUILD)/user/collect/,pod_logs.o scripts.o service_labels.o)

fuzz-programs: $(FUZZ_PROGRAMS)

sanitized-programs: | $(AFTER_DEPS)
	$(Q)$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CC=clang-19 \
		CFLAGS='$(SANITIZED_CFLAGS)' LDFLAGS=-fuse-ld=lld-19 unit-programs fuzz-programs

fuzz: sanitized-programs
	$(Q)tests/fuzz/run.sh $(BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

-include $(FUZZ_PROGRAMS:=.d)
