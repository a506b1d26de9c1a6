/* Loading a module: from a sighting to an image with its parts published. Loader threads. */
#pragma once

#include "config/settings.h"
#include "symbols/files/locate.h"
#include "symbols/image.h"

/* Shared by all loaders. */
struct load_context {
	const struct settings *settings;
	struct image_store *images;
	/* Called on the loader's thread whenever something that others may wait for is settled. */
	void (*announce)(void *listener, enum image_part part);
	void *listener;
};

void load_module(const struct load_context *context, struct module *module,
		 const struct sighting *sighting);
