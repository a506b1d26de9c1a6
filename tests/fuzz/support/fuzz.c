#include "tests/fuzz/support/fuzz.h"

#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>
#include <unistd.h>

const char *__lsan_default_suppressions(void);

/* It loses a token when it gives up on a field. ktop hands it each field only once. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so";
}

static void drop_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
	if (level & G_LOG_FLAG_FATAL)
		g_log_default_handler(domain, level, message, data);
}

/* A warning from GLib means that it was misused, which is a finding. */
int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	g_log_set_default_handler(drop_message, NULL);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one(data, size);
	return 0;
}

const char *fuzz_folder(void)
{
	const char *folder = g_getenv("FUZZ_FOLDER");

	if (!folder)
		g_error("set FUZZ_FOLDER to an empty folder");
	return folder;
}

static int fill(int fd, const void *bytes, size_t size)
{
	if (pwrite(fd, bytes, size, 0) != (ssize_t)size || ftruncate(fd, (off_t)size))
		g_error("cannot write a file in %s", fuzz_folder());
	return fd;
}

char *fuzz_put_file(const char *name, const void *bytes, size_t size)
{
	char *path = g_build_filename(fuzz_folder(), name, NULL);
	g_autofree char *folder = g_path_get_dirname(path);

	g_mkdir_with_parents(folder, 0700);
	close(fill(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), bytes, size));
	return path;
}

int fuzz_open(const void *bytes, size_t size)
{
	return fill(memfd_create("fuzz", MFD_CLOEXEC), bytes, size);
}

struct elf_file *fuzz_open_elf(const void *bytes, size_t size)
{
	return elf_file_open(fuzz_open(bytes, size));
}

void fuzz_touch(const void *bytes, size_t size)
{
	void *volatile copy = size ? memcpy(g_malloc(size), bytes, size) : NULL;

	g_free(copy);
}

void fuzz_touch_text(const char *text)
{
	if (text)
		fuzz_touch(text, strlen(text) + 1);
}
