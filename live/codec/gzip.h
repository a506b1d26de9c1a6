/* A gzip stream that can be made a whole file at any point, and go on. One thread at a time. */
#pragma once

#include <glib.h>

struct gzip;

struct gzip *gzip_new(void);
void gzip_free(struct gzip *gzip);

void gzip_add(struct gzip *gzip, GBytes *plain);

/* A whole file of all that was added. It costs a copy of the packed bytes, and packs none again. */
GBytes *gzip_checkpoint(struct gzip *gzip);

/* All of that in one call. */
GBytes *gzip_pack(GBytes *plain);
