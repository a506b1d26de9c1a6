#include "symbols/load/debuginfod.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/progress.h"

#define BUILD_ID_BYTES_MAX 64
#define DOWNLOAD_BYTES_MAX "4294967296"
#define DOWNLOAD_SECONDS_MAX "1800"

struct debuginfod_server {
	void *(*begin)(void);
	int (*find_debuginfo)(void *client, const unsigned char *id, int size, char **path);
	void (*end)(void *client);
	void (*set_progress)(void *client, int (*cancels)(void *client, long done, long total));
	void (*set_log)(void *client, int fd); /* NULL in old versions */
	int nowhere;
};

static void configure(const char *urls)
{
	if (urls[0])
		setenv("DEBUGINFOD_URLS", urls, true);
	setenv("DEBUGINFOD_MAXSIZE", DOWNLOAD_BYTES_MAX, false);
	setenv("DEBUGINFOD_MAXTIME", DOWNLOAD_SECONDS_MAX, false);
	/* These would make the library write over the screen. */
	unsetenv("DEBUGINFOD_PROGRESS");
	unsetenv("DEBUGINFOD_VERBOSE");
}

static void *load_library(void)
{
#ifdef KTOP_STATIC
	g_printerr(
		"ktop: --debuginfod is ignored: a static ktop lacks it; use the ordinary build\n");
	return NULL;
#else
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);

	if (!library)
		g_printerr("ktop: --debuginfod is ignored: %s; install libdebuginfod\n", dlerror());
	return library;
#endif
}

struct debuginfod_server *debuginfod_server_new(const char *urls)
{
	void *library = urls ? load_library() : NULL;
	struct debuginfod_server *server;

	if (!library)
		return NULL;
	configure(urls);
	server = g_new(struct debuginfod_server, 1);
	*server = (struct debuginfod_server){
		dlsym(library, "debuginfod_begin"),
		dlsym(library, "debuginfod_find_debuginfo"),
		dlsym(library, "debuginfod_end"),
		dlsym(library, "debuginfod_set_progressfn"),
		dlsym(library, "debuginfod_set_verbose_fd"),
		open("/dev/null", O_WRONLY | O_CLOEXEC),
	};
	return server;
}

void debuginfod_server_free(struct debuginfod_server *server)
{
	if (server && server->nowhere >= 0)
		close(server->nowhere);
	g_free(server);
}

static _Thread_local struct progress *download;

/*
 * Called at least once a second. The library checks only the size that a server announces, and it
 * need not announce one.
 */
static int must_give_up(void *client G_GNUC_UNUSED, long done, long total)
{
	int64_t limit = g_ascii_strtoll(getenv("DEBUGINFOD_MAXSIZE") ?: "", NULL, 10);

	download->done = MAX(done, 0);
	download->total = MAX(total, 0);
	return (limit > 0 && done > limit) || cancel_requested();
}

struct elf_file *debuginfod_server_fetch(const struct debuginfod_server *server,
					 const uint8_t *build_id, size_t size)
{
	void *client =
		size && size <= BUILD_ID_BYTES_MAX && !cancel_requested() ? server->begin() : NULL;
	struct elf_file *file;

	if (!client)
		return NULL;
	/* Without a log, version 0.188 prints to descriptor -1, which leaks a buffer each time. */
	if (server->set_log)
		server->set_log(client, server->nowhere);
	server->set_progress(client, must_give_up);
	download = progress_begin(0, "downloading debug information");
	file = elf_file_open(server->find_debuginfo(client, build_id, (int)size, NULL));
	server->end(client);
	progress_end(&download);
	if (file && !elf_file_has_build_id(file, build_id, size))
		g_clear_pointer(&file, elf_file_close);
	return file;
}
