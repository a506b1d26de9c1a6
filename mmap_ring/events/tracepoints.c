#include "mmap_ring/events/tracepoints.h"

#include <fnmatch.h>

#include "config/base/compare.h"
#include "config/base/spelling.h"
#include "mmap_ring/sys/tracefs.h"

#define ID_LABEL "\nID: "

/* A shorter word is part of too many names to hint at one. */
#define PART_MIN 4

struct tracepoints {
	int tracefs;
	GPtrArray *names; /* read on first need */
};

struct tracepoints *tracepoints_open(const struct kernel *kernel, GError **error)
{
	struct tracepoints tracepoints = { .tracefs = tracefs_open(kernel, error) };

	return tracepoints.tracefs < 0 ? NULL : g_memdup2(&tracepoints, sizeof(tracepoints));
}

void tracepoints_close(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	close(tracepoints->tracefs);
	g_clear_pointer(&tracepoints->names, g_ptr_array_unref);
	g_free(tracepoints);
}

/* Unlike events/, available_events leaves out the records that only ftrace itself can write. */
const GPtrArray *tracepoints_names(struct tracepoints *tracepoints)
{
	g_autofree char *text = NULL;
	char *rest;

	if (tracepoints->names)
		return tracepoints->names;
	tracepoints->names = g_ptr_array_new_with_free_func(g_free);
	text = tracefs_read_file(tracepoints->tracefs, "available_events");
	rest = text;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (strchr(line, ':'))
			g_ptr_array_add(tracepoints->names, g_strdup(line));
	g_ptr_array_sort(tracepoints->names, compare_strings);
	return tracepoints->names;
}

char *tracepoints_read_format(const struct tracepoints *tracepoints, const char *name, uint64_t *id)
{
	g_autofree char *path = g_strdelimit(g_strdup(name), ":", '/');
	g_autofree char *format = tracefs_read_file(tracepoints->tracefs, "events/%s/format", path);
	const char *label = format ? strstr(format, ID_LABEL) : NULL;

	if (format && !label)
		errno = EINVAL;
	if (!label)
		return NULL;
	*id = g_ascii_strtoull(label + strlen(ID_LABEL), NULL, 10);
	return g_steal_pointer(&format);
}

static bool exists(const struct tracepoints *tracepoints, const char *name)
{
	uint64_t id;
	g_autofree char *format = tracepoints_read_format(tracepoints, name, &id);

	return format || errno == EACCES;
}

static GStrv match_with(const GPtrArray *names, const char *pattern, int flags)
{
	g_autoptr(GStrvBuilder) matches = g_strv_builder_new();

	for (unsigned int i = 0; i < names->len; i++)
		if (!fnmatch(pattern, names->pdata[i], flags))
			g_strv_builder_add(matches, names->pdata[i]);
	return g_strv_builder_end(matches);
}

GStrv tracepoints_match(struct tracepoints *tracepoints, const char *pattern)
{
	g_auto(GStrv) exact = NULL;

	if (!tracepoints_is_glob(pattern) && exists(tracepoints, pattern))
		return g_strdupv((char *[]){ (char *)pattern, NULL });
	exact = match_with(tracepoints_names(tracepoints), pattern, 0);
	if (*exact)
		return g_steal_pointer(&exact);
	return match_with(tracepoints_names(tracepoints), pattern, FNM_CASEFOLD);
}

static const char *own_name(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon ? colon + 1 : name;
}

G_GNUC_PRINTF(2, 3)
static GStrv match_formatted(const GPtrArray *names, const char *format, ...)
{
	g_autofree char *pattern = NULL;
	va_list arguments;

	va_start(arguments, format);
	pattern = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return match_with(names, pattern, FNM_CASEFOLD);
}

/* Compares without the subsystem, which would make any two of its tracepoints look alike. */
static char *nearest_own_name(char *const *names, const char *own)
{
	unsigned int count = g_strv_length((char **)names);
	g_autofree const char **owns = g_new0(const char *, count + 1);
	const char *nearest;

	for (unsigned int i = 0; i < count; i++)
		owns[i] = own_name(names[i]);
	nearest = spelling_nearest(own, owns);
	if (!nearest && strlen(own) < PART_MIN)
		return NULL;
	for (unsigned int i = 0; i < count; i++)
		if (nearest ? owns[i] == nearest : !!strcasestr(owns[i], own))
			return g_strdup(names[i]);
	return NULL;
}

char *tracepoints_nearest(struct tracepoints *tracepoints, const char *name)
{
	const GPtrArray *names = tracepoints_names(tracepoints);
	const char *own = own_name(name);
	g_autofree char *subsystem = g_strndup(name, strcspn(name, ":"));
	g_auto(GStrv) namesakes = match_formatted(names, "*:%s", own);
	g_auto(GStrv) siblings = match_formatted(names, "%s:*", subsystem);
	g_auto(GStrv) all = NULL;
	const char *nearest;

	if (*siblings && (own == name || !*own))
		return g_strconcat(subsystem, ":*", NULL);
	if (tracepoints_is_glob(name))
		return NULL;
	if (*namesakes && !*siblings) {
		nearest = spelling_nearest(name, (const char *const *)namesakes);
		return g_strdup(nearest ?: *namesakes);
	}
	if (*namesakes)
		return g_strdup(*namesakes);
	if (*siblings)
		return nearest_own_name(siblings, own);
	all = match_with(names, "*", 0);
	return nearest_own_name(all, own);
}
