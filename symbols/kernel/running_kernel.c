#include "symbols/kernel/running_kernel.h"

#include <sys/utsname.h>

#include "symbols/core/build_id.h"
#include "symbols/fs/open_in_root.h"

char *running_release(void)
{
	struct utsname system;

	uname(&system);
	return g_strdup(system.release);
}

static char *read_build_id(const char *notes_path)
{
	g_autofree char *bytes = NULL;
	struct cursor notes;
	gsize size;

	if (!g_file_get_contents(notes_path, &bytes, &size, NULL))
		return NULL;
	for (notes = (struct cursor){ (uint8_t *)bytes, size, 0, false };;) {
		uint64_t name_size = cursor_unsigned(&notes, 4);
		uint64_t id_size = cursor_unsigned(&notes, 4);
		uint64_t type = cursor_unsigned(&notes, 4);
		const uint8_t *name = cursor_take(&notes, (name_size + 3) & ~3);
		const uint8_t *id = cursor_take(&notes, (id_size + 3) & ~3);

		if (notes.failed || !name || !id)
			return NULL;
		if (type == NT_GNU_BUILD_ID && id_size && name_size == 4 && !memcmp(name, "GNU", 4))
			return build_id_text(id, id_size);
	}
}

char *running_build_id(void)
{
	return read_build_id("/sys/kernel/notes");
}

char *running_module_build_id(const char *module)
{
	g_autofree char *notes = g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", module);

	return read_build_id(notes);
}

/* Each load makes a new sysfs directory, with a new inode. */
uint64_t running_module_id(const char *module)
{
	g_autofree char *path = g_strconcat("/sys/module/", module, NULL);
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

bool running_is_build(const struct elf_file *file, const char *id)
{
	g_autofree char *own = elf_file_build_id_text(file);

	return !g_strcmp0(own, id);
}

int running_root(const struct symbol_settings *settings)
{
	return root_of_path(settings->symfs ?: "/");
}
