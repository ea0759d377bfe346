#include "fleet/sinks/sinks.h"

extern const struct sink pyroscope_sink, s3_sink, otlp_sink;

const struct sink *const sinks[] = { &pyroscope_sink, &s3_sink, &otlp_sink };

struct error *sinks_check(const struct sink_settings settings[SINK_COUNT])
{
	for (size_t i = 0; i < SINK_COUNT; i++)
		TRY(sinks[i]->check(&settings[i]));
	for (size_t i = 0; i < SINK_COUNT; i++)
		if (sink_is_on(&settings[i]))
			TRY(sinks[i]->read_credentials(&settings[i], &(struct credentials){ 0 }));
	return NULL;
}
