/*
 * The ProfilesDictionary of an OTLP request: the stacks, locations, strings and so on to which its
 * samples refer by index. It holds only what has been asked for, and each thing once.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct otlp_dictionary;

/* The profile must not change while the result is in use. */
struct otlp_dictionary *otlp_dictionary_new(const struct profile *profile, bool with_load_frames);
void otlp_dictionary_free(struct otlp_dictionary *dictionary);
DEFINE_AUTO(otlp_dictionary, otlp_dictionary_free)

/* Each gives an index. That of an empty string is 0, and so is that of an attribute with one. */
uint32_t otlp_dictionary_string(struct otlp_dictionary *dictionary, const char *text);
uint32_t otlp_dictionary_attribute(struct otlp_dictionary *dictionary, const char *key,
                                   const char *value);
uint32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary, const struct sample *sample);

/* Adds it to a message, as that field. Nothing may be asked of it afterwards. */
void otlp_dictionary_finish(struct otlp_dictionary *dictionary, struct buffer *out, int field);

/* Adds a list of attributes that has this one alone, or nothing for 0. */
void otlp_add_attribute_index(struct buffer *out, int field, uint32_t attribute);
