#include "symbols/kernel/core_text.h"

#include <errno.h>

#include "symbols/kernel/leaf_caller.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

static const char *fault_of_saved(const struct kallsyms_table *saved,
				  const struct kallsyms_table *live)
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

static struct kallsyms_table *read_saved(const char *path, const struct kallsyms_table *live)
{
	struct kallsyms_table *saved = kallsyms_table_read(path, KALLSYMS_CORE);
	const char *fault = errno == EINVAL ? "not a regular file" : g_strerror(errno);

	if (saved && !(fault = fault_of_saved(saved, live)))
		return saved;
	g_message("not using kallsyms file %s: %s", path, fault);
	kallsyms_table_free(saved);
	return NULL;
}

struct image *core_text_load(const struct symbol_settings *settings, struct kallsyms_table *live)
{
	struct kallsyms_table *saved =
		settings->kallsyms ? read_saved(settings->kallsyms, live) : NULL;
	const struct kallsyms_table *place = live && live->text_start ? live : saved;
	uint64_t start = place ? place->text_start : 0, end = place ? place->text_end : 0;
	struct image *image = vmlinux_load(settings, start, end);

	if (!image && place) {
		struct kallsyms_table *names = saved ?: live;

		image = vmlinux_image_new("_stext", start, end, names->text_start);
		leaf_caller_publish_symtab(image, g_steal_pointer(&names->core));
	} else if (!image) {
		image = image_new(NULL);
		image_publish_symtab(image, symtab_finish(symtab_builder_new()));
	}
	kallsyms_table_free(saved);
	return image;
}
