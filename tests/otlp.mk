# What the tests of OTLP need. Included by tests/tests.mk, after fuzz.mk.

$(BUILD)/tests/unit/otlp_test $(BUILD)/tests/fuzz/otlp_headers_fuzz $(BUILD)/tests/fuzz/otlp_reply_fuzz: \
	$(addprefix $(BUILD)/user/fleet/sinks/,http_client.o otlp_headers.o otlp_reply.o settings.o)

# The Collector's receiver and profcheck, at the versions in go.mod. With an older Go than they
# need, this leaves the reason for which their tests are skipped.
JUDGE_GO := 1.26
$(BUILD)/otlp_judge: $(wildcard tests/tools/otlp_judge/*) | $(AFTER_DEPS)
	@echo "  GO      $@"
	$(Q)mkdir -p $(@D) && rm -f $@.skip
	$(Q)export GOCACHE=$(abspath $(BUILD))/go-cache GOFLAGS=-buildvcs=false GOTOOLCHAIN=local; \
	if go list -f '{{context.ReleaseTags}}' runtime | grep -qwF go$(JUDGE_GO); then \
		cd tests/tools/otlp_judge && go build -o $(abspath $@) . && touch $(abspath $@); \
	else \
		echo "the OpenTelemetry Collector needs Go $(JUDGE_GO), and this is $$(go env GOVERSION)" >$@.skip; \
	fi

full-programs: $(BUILD)/otlp_judge
