#include "config/base/file_package.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define USR "/usr"

static const struct package_manager {
	const char *command[4];
	const char *answer; /* a pattern, whose group is the package */
	const char *debug_suffix;
} managers[] = {
	{ { "/usr/bin/dpkg-query", "--admindir=/var/lib/dpkg", "--search", "--" },
	  "^([a-z0-9][a-z0-9+.-]+)(?::[a-z0-9]+)?: /",
	  "-dbgsym" },
	{ { "/usr/bin/rpm", "--queryformat=%{NAME}\\n", "-qf", "--" },
	  "^([\\w+.-]+)$",
	  "-debuginfo" },
};

static struct file_package *ask(const struct package_manager *manager, const char *path)
{
	const char *const *words = manager->command;
	const char *arguments[] = { words[0], words[1], words[2], words[3], path, NULL };
	const char *environment[] = { "LC_ALL=C", NULL };
	g_autoptr(GRegex) answer =
		g_regex_new(manager->answer, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *output = NULL;
	struct file_package *package;

	if (!g_spawn_sync(NULL, (char **)arguments, (char **)environment,
			  G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL, NULL, NULL) ||
	    !g_regex_match(answer, output, 0, &match))
		return NULL;
	package = g_new(struct file_package, 1);
	package->name = g_match_info_fetch(match, 1);
	package->debug_name = g_strconcat(package->name, manager->debug_suffix, NULL);
	return package;
}

static bool is_file(const char *path, uint64_t device, uint64_t inode)
{
	struct stat status;

	return !stat(path, &status) && status.st_dev == device && status.st_ino == inode;
}

struct file_package *file_package_find(const char *path, uint64_t device, uint64_t inode)
{
	struct file_package *package = NULL;

	/* Packages install there. dpkg would take these characters for wildcards. */
	if ((!g_str_has_prefix(path, USR "/") && !g_str_has_prefix(path, "/opt/")) ||
	    strpbrk(path, "*?[\\") || !is_file(path, device, inode))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(managers) && !package; i++) {
		package = ask(&managers[i], path);
		/* Where /lib leads to /usr/lib, a package may list its files under either. */
		if (!package && g_str_has_prefix(path, USR "/") &&
		    is_file(path + strlen(USR), device, inode))
			package = ask(&managers[i], path + strlen(USR));
	}
	return package;
}

void file_package_free(struct file_package *package)
{
	if (!package)
		return;
	g_free(package->name);
	g_free(package->debug_name);
	g_free(package);
}
