/* Finds the config files, checks that they can be trusted, and applies their keys. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "config/base/spelling.h"
#include "config/parse/call_graph_option.h"
#include "config/parse/perfconfig_syntax.h"
#include "config/parse/settings_builder.h"

/* The sections where ktop knows every key. */
static const char *const own_sections[] = { "ktop", "top", "call-graph", NULL };

/* The keys that ktop shares with perf. Those in [ktop] come from the option table. */
static const struct perf_key {
	const char *section;
	const char *key;
	const char *option;
} perf_keys[] = {
	{ "top", "call-graph", "call-graph" },
	{ "top", "children", "children" },
	{ "call-graph", "record-mode", "call-graph" },
	{ "call-graph", "dump-size", "call-graph.dump-size" },
	{ "call-graph", "threshold", "call-graph.threshold" },
	{ "call-graph", "order", "call-graph.order" },
	{ "call-graph", "print-limit", "call-graph.print-limit" },
	{ "call-graph", "print-type", "call-graph.print-type" },
	{ "annotate", "disassembler_style", "disassembler-style" },
};

/* Keys that perf top obeys and ktop does not. perf shares the file, so most warn only with -v. */
static const struct unused_key {
	const char *section;
	const char *key;
	const char *harmless_value; /* the value that asks for what ktop does anyway */
	const char *advice;
	bool changes_figures;
} unused_keys[] = {
	{ "hist", "percentage", "absolute",
	  "shares are of all samples; for shares of a part, sample only that, with -p or -G",
	  .changes_figures = true },
	{ "annotate", "demangle", "true", .advice = "write demangle = false in [ktop]" },
	{ "annotate", "demangle_kernel", "true", .advice = "write demangle = false in [ktop]" },
	{ "buildid", "dir", "/dev/null",
	  .advice = "ktop writes no cache; --symfs names a folder of binaries" },
	{ "call-graph", "sort-key", "function", .advice = CALL_GRAPH_BY_FUNCTION },
	{ "tui", "top", "true", .advice = "--batch prints reports" },
	{ "ui", "show-headers", "true",
	  .advice = "columns always have titles; scripts can use --format=tsv" },
};

static bool is_harmless(const char *value, const char *harmless_value)
{
	bool on;

	return spelling_equal(value, harmless_value) ||
	       (!strcmp(harmless_value, "true") && value_read_boolean(value, &on) && on);
}

/* Returns whether it is one of those. */
static bool report_if_unused(const struct settings_builder *builder,
			     const struct perfconfig_entry *entry, const char *place)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unused_keys); i++) {
		const struct unused_key *unused = &unused_keys[i];

		if (strcmp(entry->section, unused->section) != 0 ||
		    !spelling_equal(entry->key, unused->key))
			continue;
		if ((builder->reports_unused || unused->changes_figures) &&
		    !is_harmless(entry->value, unused->harmless_value))
			g_message("%s: ignoring %s.%s; %s", place, entry->section, entry->key,
				  unused->advice);
		return true;
	}
	return false;
}

static const struct perf_key *find_perf_key(const struct perfconfig_entry *entry)
{
	for (size_t i = 0; i < G_N_ELEMENTS(perf_keys); i++)
		if (!strcmp(entry->section, perf_keys[i].section) &&
		    spelling_equal(entry->key, perf_keys[i].key))
			return &perf_keys[i];
	return NULL;
}

static const struct option_info *find_preference(const char *key)
{
	const struct option_info *option = option_find(key);

	return option && option->traits & OPTION_PREFERENCE ? option : NULL;
}

static const struct option_info *find_cosmetic_option(const struct perfconfig_entry *entry)
{
	g_autofree char *name = g_strconcat(entry->section, ".", entry->key, NULL);
	const struct option_info *option = option_find(name);

	return option && option->traits & OPTION_COSMETIC ? option : NULL;
}

static const char *find_nearest_key(const char *section, const char *key)
{
	g_autoptr(GArray) known = g_array_new(true, true, sizeof(char *));

	for (size_t i = 0; i < G_N_ELEMENTS(perf_keys); i++)
		if (!strcmp(section, perf_keys[i].section))
			g_array_append_val(known, perf_keys[i].key);
	for (const struct option_info *option = options; option < options_end; option++)
		if (!strcmp(section, "ktop") && option->traits & OPTION_PREFERENCE)
			g_array_append_val(known, option->name);
	return spelling_nearest(key, &g_array_index(known, const char *, 0));
}

static char *advise_on_key(const char *section, const char *key)
{
	const char *nearest = find_nearest_key(section, key);

	if (find_preference(key))
		return g_strdup("it belongs in [ktop]");
	if (option_find(key))
		return g_strdup_printf("--%s works only as a flag", key);
	if (g_str_has_prefix(key, "no-") && find_preference(key + strlen("no-")))
		return g_strdup_printf("write %s = false in [ktop]", key + strlen("no-"));
	if (nearest)
		return g_strdup_printf("did you mean %s?", nearest);
	for (const char *const *other = own_sections; *other; other++) {
		nearest = find_nearest_key(*other, key);
		if (nearest)
			return g_strdup_printf("did you mean %s in [%s]?", nearest, *other);
	}
	return g_strdup("ktop --show-config lists the keys");
}

static void warn_if_mistyped(const struct perfconfig_entry *entry, const char *place)
{
	const char *section = spelling_nearest(entry->section, own_sections);

	if (!*entry->section) {
		g_message("%s: ignoring '%s' above the first [section]", place, entry->key);
	} else if (g_strv_contains(own_sections, entry->section)) {
		g_autofree char *advice = advise_on_key(entry->section, entry->key);

		g_message("%s: ignoring unknown key '%s' in [%s]; %s", place, entry->key,
			  entry->section, advice);
	} else if (section && !strchr(entry->section, '.')) {
		g_message("%s: ignoring '%s' in unknown section [%s]; did you mean [%s]?", place,
			  entry->key, entry->section, section);
	}
}

/* A name with its quotes still on would match nothing. */
static void warn_if_misquoted(const struct perfconfig_entry *entry, const char *place)
{
	if (g_regex_match_simple("^('|\u2018|\u201c|\u201e)", entry->value, G_REGEX_RAW, 0))
		g_message("%s: the quotes in %s count as part of the value; write \"...\" or none",
			  place, entry->value);
}

/* A bad value is an error, a mistyped key is a warning, and another program's key is ignored. */
static bool config_key_assign(struct settings_builder *builder,
			      const struct perfconfig_entry *entry, const struct origin *origin,
			      GError **error)
{
	const struct perf_key *shared = find_perf_key(entry);
	const struct option_info *option = NULL;
	g_autoptr(GError) flaw = NULL;

	if (report_if_unused(builder, entry, origin->place))
		return true;
	if (shared)
		option = option_find(shared->option);
	else if (!strcmp(entry->section, "ktop"))
		option = find_preference(entry->key);
	else
		option = find_cosmetic_option(entry);

	if (!option) {
		warn_if_mistyped(entry, origin->place);
		return true;
	}
	warn_if_misquoted(entry, origin->place);
	if (builder_set(builder, option, entry->value, origin, &flaw))
		return true;
	g_prefix_error(&flaw, "%s: bad value '%s' for %s.%s: ", origin->place, entry->value,
		       entry->section, entry->key);
	if (option->traits & OPTION_COSMETIC || !strcmp(entry->section, "annotate")) {
		g_message("%s; using the default", flaw->message);
		builder_reset(builder, option);
		return true;
	}
	g_propagate_error(error, g_steal_pointer(&flaw));
	return false;
}

#define FILE_SIZE_LIMIT (1 << 20)
#define NULL_DEVICE makedev(1, 3)

/* The more directly the user asked for a file, the more severe it is if ktop cannot use it. */
enum file_source {
	FROM_USUAL_PLACE,
	FROM_ENVIRONMENT,
	FROM_FLAG,
};

struct file {
	const char *path;
	enum layer layer;
	enum file_source source;
};

static bool skip_file(const struct file *file, const char *reason, GError **error)
{
	if (file->source == FROM_FLAG)
		return option_error(error, "cannot use %s: %s", file->path, reason);
	g_message("ignoring %s: %s", file->path, reason);
	return true;
}

static bool is_trusted(const struct file *file, uid_t owner)
{
	if (owner == 0 || owner == geteuid())
		return true;
	return geteuid() != 0 && file->source != FROM_USUAL_PLACE;
}

static bool apply_text(struct settings_builder *builder, const struct file *file, const char *text,
		       size_t length, GError **error)
{
	g_autoptr(GArray) entries = perfconfig_parse(file->path, text, length, error);

	if (!entries)
		return false;
	for (unsigned int i = 0; i < entries->len; i++) {
		const struct perfconfig_entry *entry =
			&g_array_index(entries, struct perfconfig_entry, i);
		g_autofree char *place = g_strdup_printf("%s:%u", file->path, entry->line);

		if (!config_key_assign(builder, entry, &(struct origin){ file->layer, place },
				       error))
			return false;
	}
	return true;
}

static bool apply_stream(struct settings_builder *builder, const struct file *file, FILE *stream,
			 GError **error)
{
	g_autofree char *text = g_malloc(FILE_SIZE_LIMIT + 1);
	size_t length = fread(text, 1, FILE_SIZE_LIMIT + 1, stream);

	if (ferror(stream))
		return option_error(error, "cannot read %s: %s", file->path, g_strerror(errno));
	if (length > FILE_SIZE_LIMIT)
		return option_error(error, "%s is over 1 MB, too large for a config file",
				    file->path);
	return apply_text(builder, file, text, length, error);
}

/* Checks the open file, since the path may lead to another one by now. */
static bool apply_if_fit(struct settings_builder *builder, const struct file *file, FILE *stream,
			 GError **error)
{
	struct stat status;

	if (fstat(fileno(stream), &status))
		return skip_file(file, g_strerror(errno), error);
	if (S_ISCHR(status.st_mode) && status.st_rdev == NULL_DEVICE)
		return true;
	if (!is_trusted(file, status.st_uid)) {
		g_autofree char *reason = g_strdup_printf(
			"another user (uid %u) owns it; chown it to %s or use a copy",
			status.st_uid, geteuid() ? "yourself" : "root");

		return skip_file(file, reason, error);
	}
	if (!S_ISREG(status.st_mode))
		return option_error(error, "%s is %s; a config file must be a regular file",
				    file->path,
				    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
	return apply_stream(builder, file, stream, error);
}

static bool read_file(struct settings_builder *builder, struct file file, GError **error)
{
	FILE *stream;
	bool applied;
	int fd;

	if (file.source == FROM_USUAL_PLACE && !g_file_test(file.path, G_FILE_TEST_EXISTS))
		return true;
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	fd = open(file.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream)
		return skip_file(&file, g_strerror(errno), error);
	applied = apply_if_fit(builder, &file, stream, error);
	fclose(stream);
	return applied;
}

static bool is_switched_on(const char *variable)
{
	const char *text = variable ? g_getenv(variable) : NULL;
	bool on;

	return text && value_read_boolean(text, &on) && on;
}

static bool read_usual_files(struct settings_builder *builder, GError **error)
{
	g_autofree char *user = g_build_filename(g_get_home_dir(), ".perfconfig", NULL);
	g_autofree char *ktop = g_build_filename(g_get_user_config_dir(), "ktop", "config", NULL);
	const struct {
		struct file file;
		const char *unless;
	} places[] = {
		{ { "/etc/perfconfig", LAYER_SYSTEM_FILE, FROM_USUAL_PLACE },
		  "PERF_CONFIG_NOSYSTEM" },
		{ { user, LAYER_USER_FILE, FROM_USUAL_PLACE }, "PERF_CONFIG_NOGLOBAL" },
		{ { ktop, LAYER_KTOP_FILE, FROM_USUAL_PLACE }, NULL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (!is_switched_on(places[i].unless) && !read_file(builder, places[i].file, error))
			return false;
	return true;
}

bool config_files_read(struct settings_builder *builder, const char *only, GError **error)
{
	const char *named = g_getenv("PERF_CONFIG");

	if (only)
		return read_file(builder, (struct file){ only, LAYER_KTOP_FILE, FROM_FLAG }, error);
	if (named && *named)
		return read_file(builder, (struct file){ named, LAYER_KTOP_FILE, FROM_ENVIRONMENT },
				 error);
	return read_usual_files(builder, error);
}
