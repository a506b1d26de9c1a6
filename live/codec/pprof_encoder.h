/*
 * Writes profile.proto incrementally, which works because concatenated protobuf messages merge into
 * one. It gives each string, mapping, function and location its id. Display thread.
 */
#pragma once

#include "live/codec/profile.pb-c.h"
#include "live/store/location.h"

struct encoder;

struct encoder *encoder_new(void);
void encoder_free(struct encoder *encoder);

/* NULL is the empty string. */
int64_t encoder_string(struct encoder *encoder, const char *text);

/* A frame is given by its innermost function. Each returns the id, and writes what is new. */
uint64_t encoder_mapping(struct encoder *encoder, const struct location *frame);
uint64_t encoder_location(struct encoder *encoder, const struct location *frame);

void encoder_add_sample(struct encoder *encoder, Pprof__Sample *sample);
void encoder_add_comment(struct encoder *encoder, const char *text);
void encoder_add_fields(struct encoder *encoder, const Pprof__Profile *fields);

/* These append " key=value" to a comment, unless the value is 0, empty or NULL. */
void comment_add_number(GString *comment, const char *key, uint64_t value);
void comment_add_text(GString *comment, const char *key, const char *value);

/* Returns the bytes that were added since the last call. */
GBytes *encoder_take(struct encoder *encoder);
uint64_t encoder_size(const struct encoder *encoder);
