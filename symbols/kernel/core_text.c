#include "symbols/kernel/core_text.h"

#include <errno.h>

#include "symbols/kernel/leaf_caller.h"
#include "symbols/kernel/running.h"
#include "symbols/kernel/vmlinux.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

static const char *fault_of_saved(const struct listing *saved, const struct listing *live)
{
	g_autofree char *boot_id = NULL;

	if (!saved->text_start)
		return "it has no addresses for _stext and _etext; copy " KALLSYMS_PATH " as root";
	if (live && live->text_start)
		return saved->layout == live->layout
			       ? NULL
			       : "it is of another build than the running kernel";
	boot_id = running_read(BOOT_ID_PATH);
	if (boot_id && !g_strcmp0(boot_id, saved->boot_id))
		return NULL;
	return "the kernel hides where its code is, and the file may be of another boot; "
	       "make it with `cat " BOOT_ID_PATH " " KALLSYMS_PATH "` as root";
}

static struct listing *read_saved(const char *path, const struct listing *live)
{
	struct listing *saved = listing_read(path, LISTING_CORE);
	const char *fault = errno == EINVAL ? "not a regular file" : g_strerror(errno);

	if (saved && !(fault = fault_of_saved(saved, live)))
		return saved;
	g_message("not using kallsyms file %s: %s", path, fault);
	listing_free(saved);
	return NULL;
}

struct image *core_text_load(const struct symbol_settings *settings, struct listing *live)
{
	struct listing *saved = settings->kallsyms ? read_saved(settings->kallsyms, live) : NULL;
	const struct listing *place = live && live->text_start ? live : saved;
	uint64_t start = place ? place->text_start : 0, end = place ? place->text_end : 0;
	struct image *image = vmlinux_load(settings, start, end);

	if (!image && place) {
		struct listing *names = saved ?: live;

		image = vmlinux_image_new("_stext", start, end, names->text_start);
		leaf_caller_publish_symtab(image, g_steal_pointer(&names->core));
	} else if (!image) {
		image = image_new(NULL);
		image_publish_symtab(image, symtab_finish(symtab_draft_new()));
	}
	listing_free(saved);
	return image;
}
