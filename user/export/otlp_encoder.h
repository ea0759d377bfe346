/* OTLP's ExportProfilesServiceRequest, which the otlp format and the otlp sink share. */
#pragma once

#include "base/buffer.h"
#include "profile/query/measure.h"

/* The release of opentelemetry-proto whose field numbers these are. Earlier ones have others. */
#define OTLP_RELEASE "1.10"
/* The protocol's own name for that schema, in a request's header. */
#define OTLP_DEVELOPMENT_VERSION "1"

typedef VEC(uint32_t) otlp_rows;
typedef VEC(uint64_t) otlp_counts;

struct otlp_options {
	struct view view;
	const uint32_t *rows; /* what otlp_list_rows gave, or a run of it */
	size_t row_count;
};

/* The rows of the event's samples, with those of each process together. */
void otlp_list_rows(const struct profile *profile, otlp_rows *out);
/* Appends the request. Adds to `counts`, unless it is NULL, the samples in each of its Profiles. */
void otlp_encode(const struct profile *profile, const struct otlp_options *options,
                 struct buffer *out, otlp_counts *counts);
