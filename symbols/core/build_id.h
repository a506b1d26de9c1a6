/* Converts build ids to and from hex, as paths and profiles have them. Any thread. */
#pragma once

#include "symbols/core/module.h"

char *build_id_text(const uint8_t *id, size_t size);

/* NULL if the identity has none. */
char *build_id_of(const struct file_identity *identity);

/* Leaves the identity unchanged if `text` is NULL, not hex, or too long. */
void build_id_parse(struct file_identity *identity, const char *text);
