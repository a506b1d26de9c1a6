/* Loads a module: finds its file, attaches an image, and publishes its parts. Worker threads. */
#pragma once

#include "config/base/worker_pool.h"
#include "config/settings.h"
#include "symbols/core/image.h"
#include "symbols/load/debuginfod.h"
#include "symbols/load/find_binary.h"

/* The images of a run by key, so that all copies of a binary share one. Any thread. */
struct image_store;

struct image_store *image_store_new(void);
void image_store_free(struct image_store *store);

/* Frees the images that no module holds. */
void image_store_sweep(struct image_store *store);

/* Shared by all workers. */
struct load_context {
	const struct settings *settings;
	enum stack_method stack_method;
	bool unwind_tables; /* build them too, besides the symbols */
	bool line_tables;
	bool lines_alone; /* the symtabs are left empty */
	struct image_store *images;
	/* If set, load_module() returns once samples can be unwound, and this reads the names. */
	struct worker_pool *name_reader;
	/* Called on the worker's thread when a part that others may wait for is finished. */
	void (*announce)(void *listener, enum image_part part);
	void *listener;
	struct container_roots *roots;	  /* may be NULL */
	struct debuginfod_server *server; /* NULL unless the user asked for one */
	/* Schedules load_from_server() on a thread that nothing waits for. Takes over the id. */
	void (*download_later)(void *listener, struct module *module,
			       const struct mapping_hint *hint, GBytes *build_id);
	/* runtime_detect(), or NULL if no samples depend on the images. */
	struct runtime_binary *(*detect_runtime)(const struct elf_file *file,
						 const struct unwind_table *table);
};

void load_module(const struct load_context *context, struct module *module,
		 const struct mapping_hint *hint);

/* Gives a loaded module better names, if debuginfod has them. It can take minutes. */
void load_from_server(const struct load_context *context, struct module *module,
		      const struct mapping_hint *hint, GBytes *build_id);

/* Where binaries are looked for. */
struct search_paths load_search_paths(const struct load_context *context);

/*
 * Finds the binary of a loaded module again. `pids` (int32_t, or NULL) may have it mapped. If there
 * is only a debug file, `reason` is NAME_STRIPPED.
 */
struct elf_file *load_reopen(const struct load_context *context, const struct module *module,
			     const GArray *pids, enum name_status *reason);
