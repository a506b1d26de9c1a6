#include "live/query/container_name.h"

#include <glib.h>

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define LXC_PREFIX "lxc.payload."

/* Runtimes name a cgroup ID, or RUNTIME-ID.scope under systemd. */
static char *container_id(const char *part, size_t length)
{
	const char *dash = strrchr(part, '-'), *id = dash ? dash + 1 : part;

	/* conmon watches a container from outside. */
	if (strspn(id, "0123456789abcdef") == ID_LENGTH && !strstr(part, "conmon"))
		return g_strndup(id, length);
	return g_str_has_prefix(part, LXC_PREFIX) ? g_strdup(part + strlen(LXC_PREFIX)) : NULL;
}

char *container_of_folder(const char *part)
{
	return container_id(part, ID_LENGTH);
}

static char *container_name(const char *part)
{
	return container_id(part, SHORT_ID_LENGTH);
}

static char *unit_name(const char *part)
{
	if (g_str_has_suffix(part, ".service") || g_str_has_suffix(part, ".scope"))
		return g_strdup(part);
	return NULL;
}

static char *innermost(char **parts, char *(*name_of)(const char *part))
{
	char *name = NULL;

	for (size_t i = g_strv_length(parts); i && !name; i--)
		name = name_of(parts[i - 1]);
	return name;
}

char *container_of_cgroup(const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", 0);

	/* A placeholder such as [unknown] stays what it is. */
	if (path[0] != '/')
		return g_strdup(path);
	return innermost(parts, container_name) ?: innermost(parts, unit_name) ?: g_strdup("[none]");
}
