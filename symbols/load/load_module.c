#include "symbols/load/load_module.h"

#include <pthread.h>

#include "config/base/clock.h"
#include "symbols/dwarf/dwarf_index.h"
#include "symbols/elf/checksum.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/vdso.h"
#include "symbols/load/debug_file.h"
#include "symbols/load/process_code.h"
#include "symbols/load/read_functions.h"
#include "symbols/unwind/unwind_table.h"

/* A file is taken to stay the same for this share of the time that it has, up to a limit. */
#define TRUST_DIVISOR 10
#define TRUST_MAX (10 * G_TIME_SPAN_SECOND)

#define CHECKSUMS_MAX 4096

struct image_store {
	pthread_mutex_t lock;
	GHashTable *images;
	GHashTable *checksums;
};

struct image_store *image_store_new(void)
{
	struct image_store *store = g_new(struct image_store, 1);

	pthread_mutex_init(&store->lock, NULL);
	store->images =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_unref);
	store->checksums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return store;
}

void image_store_free(struct image_store *store)
{
	g_hash_table_unref(store->checksums);
	g_hash_table_unref(store->images);
	pthread_mutex_destroy(&store->lock);
	g_free(store);
}

struct image *image_store_get(struct image_store *store, const char *key, GArray *segments)
{
	struct image *image;

	pthread_mutex_lock(&store->lock);
	image = g_hash_table_lookup(store->images, key);
	if (!image) {
		image = image_new(g_array_copy(segments));
		g_hash_table_insert(store->images, g_strdup(key), image);
	}
	image_ref(image);
	pthread_mutex_unlock(&store->lock);
	return image;
}

uint32_t image_store_checksum(struct image_store *store, const char *file_key,
			      const struct elf_file *file)
{
	void *checksum;
	bool known;

	pthread_mutex_lock(&store->lock);
	known = g_hash_table_lookup_extended(store->checksums, file_key, NULL, &checksum);
	pthread_mutex_unlock(&store->lock);
	if (known)
		return GPOINTER_TO_UINT(checksum);

	checksum = GUINT_TO_POINTER(checksum_of_sections(file));
	pthread_mutex_lock(&store->lock);
	if (g_hash_table_size(store->checksums) >= CHECKSUMS_MAX)
		g_hash_table_remove_all(store->checksums);
	g_hash_table_insert(store->checksums, g_strdup(file_key), checksum);
	pthread_mutex_unlock(&store->lock);
	return GPOINTER_TO_UINT(checksum);
}

static gboolean is_unused(void *key G_GNUC_UNUSED, void *image, void *context G_GNUC_UNUSED)
{
	return ((struct image *)image)->references == 1;
}

void image_store_sweep(struct image_store *store)
{
	pthread_mutex_lock(&store->lock);
	g_hash_table_foreach_remove(store->images, is_unused, NULL);
	pthread_mutex_unlock(&store->lock);
}

struct load {
	const struct load_context *context;
	struct module *module;
	struct debug_search search;
};

struct search_paths load_search_paths(const struct load_context *context)
{
	bool recorded = context->settings->input;

	return (struct search_paths){ context->settings->symbols.symfs,
				      recorded ? NULL : context->roots, recorded, NULL, NULL };
}

static struct load load_begin(const struct load_context *context, struct module *module,
			      const struct mapping_hint *hint)
{
	struct search_paths paths = load_search_paths(context);

	return (struct load){ context,
			      module,
			      { .paths = paths, .hint = hint, .path = module->path } };
}

static void announce(const struct load *load, enum image_part part)
{
	load->context->announce(load->context->listener, part);
}

static bool wants_debug_file(const struct load *load)
{
	const struct elf_file *binary = load->search.binary;
	GElf_Shdr header;

	return !(load->module->image->claimed & IMAGE_DEBUG_FILE) &&
	       (!elf_file_find_type(binary, SHT_SYMTAB, &header) ||
		(load->context->line_tables && !elf_file_has_dwarf(binary)));
}

static void read_source(const struct load *load, const struct elf_file *file, const char *path)
{
	struct image *image = load->module->image;
	struct elf_file *shared;

	if (!load->context->line_tables || image->source || !elf_file_has_dwarf(file))
		return;
	shared = debug_file_find_shared(&load->search, file, path);
	dwarf_index_publish(image, file, shared);
	elf_file_close(shared);
}

static void read_names(const struct load *load, const struct elf_file *debug, const char *path,
		       bool first)
{
	struct image *image = load->module->image;
	struct symtab *symtab = functions_read(load->search.binary, debug);

	read_source(load, load->search.binary, load->search.path);
	if (debug)
		read_source(load, debug, path);
	/* The better names must come last. Whoever reads the plain ones is at work on them now. */
	for (int64_t pause = G_TIME_SPAN_MILLISECOND; !first && !(image->finished & IMAGE_SYMTAB);
	     pause = MIN(pause + pause / 4, G_TIME_SPAN_MINUTE))
		g_usleep(pause);
	if (load->context->settings->event.memory)
		image_publish_variables(image,
					elf_symbols_read_variables(load->search.binary, debug));
	image_publish_symtab(image, symtab);
}

/* Every module looks for a missing debug file, since each may come from another root. */
static void load_names(const struct load *load)
{
	const struct load_context *context = load->context;
	struct image *image = load->module->image;
	bool first = image_claim(image, IMAGE_SYMTAB);
	struct elf_file *debug = NULL;
	g_autofree char *path = NULL;

	if (wants_debug_file(load))
		debug = debug_file_find(&load->search, &path);
	if ((debug && image_claim(image, IMAGE_DEBUG_FILE)) || first)
		read_names(load, debug, path, first);
	elf_file_close(debug);
	if (context->server && load->search.binary->build_id_size && wants_debug_file(load) &&
	    image_claim(image, IMAGE_DOWNLOAD))
		context->download_later(context->listener, load->module, load->search.hint,
					g_bytes_new(load->search.binary->build_id,
						    load->search.binary->build_id_size));
}

static struct unwind_table *read_unwind_table(const struct load *load)
{
	struct unwind_table *table = unwind_table_read(load->search.binary);
	g_autofree char *path = NULL;
	struct elf_file *debug;

	if (table && unwind_table_lacks_cfi(table) &&
	    (debug = debug_file_find(&load->search, &path))) {
		unwind_table_add_debug_file(table, debug);
		elf_file_close(debug);
	}
	return table;
}

static void note_loaded_file(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	struct loaded_file *loaded_file = &load->module->loaded_file;

	load->module->hint = *load->search.hint;
	*loaded_file = (struct loaded_file){
		.identity = { .device = file->status.st_dev, .inode = file->status.st_ino },
		.modified = file->status.st_mtim,
		.owner = file->status.st_uid,
	};
	if (file->build_id_size && file->build_id_size <= BUILD_ID_MAX) {
		loaded_file->identity.build_id_size = file->build_id_size;
		memcpy(loaded_file->identity.build_id, file->build_id, file->build_id_size);
	}
	if (load->search.path != load->module->path)
		loaded_file->path = g_strdup(load->search.path);
}

static void detect_runtime(const struct load *load, const struct unwind_table *table)
{
	struct image *image = load->module->image;
	struct runtime_binary *binary, *none = NULL;

	if (!load->context->detect_runtime || image->runtime)
		return;
	binary = load->context->detect_runtime(load->search.binary, table);
	if (binary && !atomic_compare_exchange_strong(&image->runtime, &none, binary))
		binary->free(binary);
}

static void load_image(const struct load *load, struct image *image)
{
	bool first = image_claim(image, IMAGE_RUNTIME);

	note_loaded_file(load);
	load->module->image = image;
	load->module->reason = NAME_FOUND;
	load->module->state = MODULE_LOADED;
	/* Samples wait for the unwind table, so it comes first. */
	if (load->context->unwind_tables && image_claim(image, IMAGE_UNWIND_TABLE)) {
		struct unwind_table *table = read_unwind_table(load);

		detect_runtime(load, table);
		unwind_table_publish(table, image);
	} else if (first) {
		detect_runtime(load, NULL);
	}
	announce(load, IMAGE_UNWIND_TABLE);
	load_names(load);
}

/*
 * Copies of a binary share an image. A build id alone does not prove a copy: stripping keeps it,
 * and GNU ld leaves the symbol table out of it. The owner counts too, or any user could forge the
 * rest and have their names shown for another's program. --symfs gives names by path.
 */
static char *image_key(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	const struct stat *status = &file->status;
	g_autofree char *id = elf_file_build_id_text(file);
	g_autofree char *inode = NULL;

	if (file->memory)
		return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->memory);
	inode = g_strdup_printf("%ju %ju %jd %jd.%ld", (uintmax_t)status->st_dev,
				(uintmax_t)status->st_ino, (intmax_t)status->st_size,
				(intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
	if (!file->build_id_size)
		return g_steal_pointer(&inode);
	return g_strdup_printf("%s %jd %u %x %s", id, (intmax_t)status->st_size, status->st_uid,
			       image_store_checksum(load->context->images, inode, file),
			       load->search.paths.symfs ? load->search.path : "");
}

static struct image *image_of_file(const struct load *load)
{
	const struct elf_file *file = load->search.binary;
	g_autoptr(GArray) segments = elf_file_segments(file);
	g_autofree char *key = image_key(load);
	struct image *image = image_store_get(load->context->images, key, segments);

	if (file->memory &&
	    g_atomic_pointer_compare_and_exchange(&image->memory, NULL, file->memory))
		g_bytes_ref(file->memory);
	return image;
}

/* The workers that a server forks after moving its code all share one. */
static struct image *image_of_moved_code(const struct load *load, const struct moved_code *moved)
{
	const GArray *pieces = moved->segments;
	g_autofree char *file = image_key(load);
	g_autofree char *name = g_path_get_basename(moved->path);
	g_autofree char *layout = g_base64_encode((const uint8_t *)pieces->data,
						  pieces->len * sizeof(struct segment));
	g_autofree char *key = g_strjoin(" ", file, layout, name, NULL);
	struct image *image = image_store_get(load->context->images, key, moved->segments);

	if (g_atomic_pointer_compare_and_exchange(&image->name, NULL, name))
		name = NULL;
	return image;
}

static void load_anonymous(struct load *load)
{
	struct moved_code moved;

	if (memory_find_moved_code(load->search.hint->tasks[0], &moved)) {
		load->search.binary = moved.program;
		load->search.path = moved.path;
		load_image(load, image_of_moved_code(load, &moved));
	} else {
		load->module->state = MODULE_LOADED;
		announce(load, IMAGE_UNWIND_TABLE);
	}
	memory_clear_moved_code(&moved);
}

static struct elf_file *open_binary(const struct load *load, enum name_status *reason)
{
	const struct module *module = load->module;

	*reason = NAME_OUT_OF_REACH;
	if (module->kind == MODULE_FILE || module->identity.build_id_size)
		return find_binary(&load->search.paths, module, load->search.hint, reason);
	if (module->kind != MODULE_VDSO)
		return NULL;
	/* Only a foreign vDSO has an identity. */
	return module->identity.inode ? memory_read_vdso(load->search.hint) : vdso_open();
}

/* On the clock of the records. `file` is NULL if it was out of reach. */
static uint64_t end_of_trust(const struct elf_file *file)
{
	int64_t now = g_get_real_time(), trust = TRUST_MAX;
	const struct timespec *changed = file ? &file->status.st_ctim : NULL;

	if (changed && changed->tv_sec > 0 && changed->tv_sec <= now / G_USEC_PER_SEC)
		trust = (now - changed->tv_sec * G_USEC_PER_SEC - changed->tv_nsec / 1000) /
			TRUST_DIVISOR;
	return clock_now() + CLAMP(trust, 0, TRUST_MAX) * 1000;
}

static void inherit_image(const struct load *load, const struct module *previous)
{
	struct module *module = load->module;

	module->hint = previous->hint;
	module->loaded_file = previous->loaded_file;
	module->loaded_file.path = g_strdup(previous->loaded_file.path);
	module->image = image_ref(previous->image);
	module->state = MODULE_LOADED;
	announce(load, IMAGE_UNWIND_TABLE);
}

static void load_binary(struct load *load)
{
	struct module *module = load->module, *previous = g_steal_pointer(&module->previous);
	enum name_status reason;
	struct elf_file *file = open_binary(load, &reason);
	uint64_t trusted_until = end_of_trust(file);

	if (file) {
		load->search.binary = file;
		load_image(load, image_of_file(load));
	} else if (previous) {
		inherit_image(load, previous);
	} else {
		module->reason = reason;
		module->state = MODULE_UNREADABLE;
		announce(load, IMAGE_UNWIND_TABLE);
	}
	if ((file || previous) && !load->search.paths.recorded)
		module->trusted_until = trusted_until;
	module_unref(previous);
	elf_file_close(file);
}

void load_module(const struct load_context *context, struct module *module,
		 const struct mapping_hint *hint)
{
	struct load load = load_begin(context, module, hint);

	/* The eldest is the likeliest to last. */
	for (size_t i = MAPPING_HINT_TASKS - 1; i > 0; i--)
		if (hint->tasks[i] > 0)
			container_roots_note(context->roots, hint->tasks[i]);
	if (module->kind == MODULE_ANONYMOUS)
		load_anonymous(&load);
	else
		load_binary(&load);
	announce(&load, IMAGE_SYMTAB);
}

/* The binary is found anew: held open during a download, it would keep its mount busy. */
void load_from_server(const struct load_context *context, struct module *module,
		      const struct mapping_hint *hint, GBytes *build_id)
{
	struct load load = load_begin(context, module, hint);
	size_t size;
	const uint8_t *id = g_bytes_get_data(build_id, &size);
	struct elf_file *debug = debuginfod_server_fetch(context->server, id, size), *binary;
	enum name_status reason;

	if (debug && image_claim(module->image, IMAGE_DEBUG_FILE)) {
		load.search.binary = debug;
		load.search.server = context->server;
		read_source(&load, debug, "/");
		load.search.server = NULL;
		binary = open_binary(&load, &reason);
		/* Without the binary, only the names of its PLT stubs are lost. */
		load.search.binary = binary ?: debug;
		if (binary ? debug_file_fits(binary, debug)
			   : !!elf_file_find_type(debug, SHT_SYMTAB, &(GElf_Shdr){}))
			read_names(&load, debug, "/", false);
		elf_file_close(binary);
		announce(&load, IMAGE_SYMTAB);
	}
	elf_file_close(debug);
}
