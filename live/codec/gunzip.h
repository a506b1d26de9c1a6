/* Inflates a gzip file that is wholly in memory. Any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * Concatenated members count as one file, as in gunzip. Returns NULL if it is damaged or inflates
 * to over `max` bytes.
 */
GBytes *gunzip(const uint8_t *bytes, size_t size, size_t max, GError **error);
