/*
 * A gzip stream that can yield a complete file at any point, and then go on. One thread at a time.
 */
#pragma once

#include <glib.h>

struct gzip;

struct gzip *gzip_new(void);
void gzip_free(struct gzip *gzip);

void gzip_add(struct gzip *gzip, GBytes *plain);

/*
 * Returns a complete file of all that was added. It copies the output, but compresses nothing
 * twice.
 */
GBytes *gzip_checkpoint(struct gzip *gzip);

/* Compresses a whole file in one call. */
GBytes *gzip_pack(GBytes *plain);
