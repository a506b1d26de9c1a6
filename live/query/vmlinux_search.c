#include "live/query/vmlinux_search.h"

#include "live/query/query.h"
#include "symbols/kernel/vmlinux.h"

struct vmlinux_search {
	struct job job;
	const struct settings *settings;
	struct file_identity recorded;
	struct mailbox *display;
	char *path; /* the loader's until `done` */
	atomic_bool done;
};

static void run(struct job *job)
{
	struct vmlinux_search *search = (struct vmlinux_search *)job;
	const struct symbol_settings *symbols = &search->settings->symbols;
	g_autofree char *build_id = vmlinux_build_id(search->settings, &search->recorded);
	g_autofree char *path = NULL;
	const struct kernel_text text = { .build_id = build_id, .reference = "_stext" };
	uint64_t start;

	elf_file_close(vmlinux_open(symbols, &text, &start, &path));
	if (path && symbols->symfs && g_strcmp0(path, symbols->vmlinux)) {
		g_autofree char *inside = path;

		path = g_build_filename(symbols->symfs, inside, NULL);
	}
	/* Most places where it is looked for have only a link. */
	search->path = path ? realpath(path, NULL) : NULL;
	search->done = true;
	mailbox_wake(search->display);
}

static void clear(void *search)
{
	free(((struct vmlinux_search *)search)->path);
}

void vmlinux_search_release(struct vmlinux_search *search)
{
	g_atomic_rc_box_release_full(search, clear);
}

static void release(struct job *job)
{
	vmlinux_search_release((struct vmlinux_search *)job);
}

static const struct module *find_core(const struct slice *slice)
{
	for (size_t i = 0; i < slice->by_epoch->len; i++) {
		const struct epoch_samples *samples = slice_epoch_samples(slice, i);

		for (uint32_t index = 0; index < samples->fill.modules; index++) {
			const struct module *module = samples->epoch->modules[index];

			if (module->kind == MODULE_KERNEL && !strcmp(module->name, ZOOM_ALL_KERNEL))
				return module->core ?: module;
		}
	}
	return NULL;
}

struct vmlinux_search *vmlinux_search_begin(const struct history *history,
					    const struct slice *slice)
{
	const struct module *core = find_core(slice);
	struct vmlinux_search *search;

	if (!core)
		return NULL;
	search = g_atomic_rc_box_new0(struct vmlinux_search);
	search->job = (struct job){ run, release };
	search->settings = history->settings;
	search->recorded = core->identity;
	search->display = history->display;
	worker_pool_submit(history->workers, g_atomic_rc_box_acquire(&search->job));
	return search;
}

bool vmlinux_search_is_pending(const struct vmlinux_search *search)
{
	return search && !search->done;
}

const char *vmlinux_search_path(const struct vmlinux_search *search)
{
	return search && search->done ? search->path : NULL;
}
