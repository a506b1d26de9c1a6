#include "live/source/profile_file_set.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/compare.h"
#include "config/base/errors.h"
#include "config/base/fd.h"
#include "config/parse/date_time.h"
#include "live/codec/recording_file_name.h"
#include "symbols/core/symbolize.h"

#define WARNINGS_MAX 20

static void skip(struct file_set *files, const char *path, const char *reason)
{
	const bool warns = !input_is_in_background(files->settings);

	if (warns && files->skipped == WARNINGS_MAX)
		g_message("skipping more files; -v names them");
	if (files->skipped++ < WARNINGS_MAX && warns)
		g_message("skipping %s: %s", path, reason);
	else
		g_info("skipping %s: %s", path, reason);
}

static bool is_new(struct file_set *files, const char *path)
{
	char *real = realpath(path, NULL);

	return g_hash_table_add(files->paths, real ?: strdup(path));
}

/* Takes ownership of the key. Returns the path that was first seen with it, or NULL. */
static const char *find_original(struct file_set *files, char *key, const char *path)
{
	const char *original = g_hash_table_lookup(files->contents, key);

	if (original)
		g_free(key);
	else
		g_hash_table_insert(files->contents, key,
				    g_string_chunk_insert(files->texts, path));
	return original;
}

/* A gzip file ends in the checksum and size of its content. Returns 0 if it cannot be read. */
static uint64_t read_trailer(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;
	uint64_t trailer;

	if (fd < 0)
		return 0;
	if (fstat(fd, &status) || pread(fd, &trailer, sizeof(trailer),
					status.st_size - (off_t)sizeof(trailer)) != sizeof(trailer))
		trailer = 0;
	close(fd);
	return trailer;
}

/* Opens a file only if another of the same host begins in the same second. */
static bool is_recorded_copy(struct file_set *files, const char *path, const struct file_name *name)
{
	const char *original =
		find_original(files, g_strdup_printf("%s %" PRId64, name->host, name->start), path);
	uint64_t trailer = original ? read_trailer(path) : 0;

	if (!trailer)
		return false;
	if (trailer != read_trailer(original))
		original = find_original(files,
					 g_strdup_printf("%s %" PRId64 " %" PRIx64, name->host,
							 name->start, trailer),
					 path);
	if (original)
		g_info("%s is a copy of %s", path, original);
	return original;
}

static void add_host(struct file_set *files, struct profile_file *file, const char *host)
{
	struct file_name name;

	file_name_set_host(&name, host);
	g_ptr_array_add(file->hosts, g_string_chunk_insert_const(files->texts, name.host));
}

static void profile_file_free(void *data)
{
	struct profile_file *file = data;

	profile_unref(file->kept);
	g_clear_pointer(&file->duplicate_scopes, g_hash_table_unref);
	g_ptr_array_unref(file->hosts);
	g_free(file->path);
	g_free(file);
}

static void add_recorded(struct file_set *files, const char *path, const struct file_name *name,
			 GHashTable *hosts)
{
	const struct time_settings *time = &files->settings->time;
	uint64_t start = CLAMP(name->start, 0, (int64_t)(PROFILE_TIME_MAX / NSEC_PER_SEC));
	struct profile_file file = { .start = start * NSEC_PER_SEC,
				     .end = (start + FILE_NAME_SPAN) * NSEC_PER_SEC,
				     .in_folder = true };

	files->earliest = MIN(files->earliest, file.start);
	if (file.start >= files->latest) {
		files->latest = file.start;
		g_free(files->latest_path);
		files->latest_path = g_strdup(path);
	}
	if (file.end <= time->since || (time->until && file.start >= time->until) ||
	    !is_new(files, path) || is_recorded_copy(files, path, name))
		return;
	if (!g_hash_table_contains(hosts, name->host))
		g_hash_table_insert(hosts, g_strdup(name->host),
				    GUINT_TO_POINTER(files->series_count++));
	file.series = GPOINTER_TO_UINT(g_hash_table_lookup(hosts, name->host));
	file.path = g_strdup(path);
	file.hosts = g_ptr_array_new();
	add_host(files, &file, name->host);
	g_ptr_array_add(files->list, g_memdup2(&file, sizeof(file)));
}

/* Returns the sorted paths. Names that begin with a dot are unfinished files and locks. */
static GPtrArray *list_folder(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GPtrArray *paths;
	const char *name;

	if (!folder)
		return NULL;
	paths = g_ptr_array_new_with_free_func(g_free);
	while ((name = g_dir_read_name(folder)))
		if (*name != '.' && strcmp(name, "lost+found"))
			g_ptr_array_add(paths, g_build_filename(path, name, NULL));
	g_ptr_array_sort(paths, compare_strings);
	return paths;
}

/* Adds subfolders to `below`, unless that is NULL. */
static void add_files(struct file_set *files, const char *folder, GPtrArray *below)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) paths = list_folder(folder);

	if (!paths)
		skip(files, folder, "it cannot be listed");
	for (size_t i = 0; paths && i < paths->len; i++) {
		const char *path = paths->pdata[i];
		struct file_name name;

		if (file_name_parse(strrchr(path, '/') + 1, &name))
			add_recorded(files, path, &name, hosts);
		else if (!g_file_test(path, G_FILE_TEST_IS_DIR))
			skip(files, path, "it is not named as --record names its files");
		else if (below)
			g_ptr_array_add(below, g_strdup(path));
		else
			skip(files, path, "only one level of subfolders is read");
	}
}

static void add_folder(struct file_set *files, const char *path)
{
	g_autoptr(GPtrArray) below = g_ptr_array_new_with_free_func(g_free);

	add_files(files, path, below);
	for (size_t i = 0; i < below->len; i++)
		add_files(files, below->pdata[i], NULL);
}

static const struct profile_interval *interval_at(const struct parsed_profile *profile,
						  size_t index)
{
	return &g_array_index(profile->intervals, struct profile_interval, index);
}

static void note_cover(struct file_set *files, struct profile_file *file,
		       const struct parsed_profile *profile)
{
	file->start = UINT64_MAX;
	for (size_t i = 0; i < profile->intervals->len; i++) {
		const struct profile_interval *interval = interval_at(profile, i);

		file->start = MIN(file->start, interval_origin(interval));
		file->end = MAX(file->end, interval->end);
	}
	files->earliest = MIN(files->earliest, file->start);
	files->latest = MAX(files->latest, file->end);
}

/* Another tool's profile that names no host may be from any host. */
static void note_hosts(struct file_set *files, struct profile_file *file,
		       const struct parsed_profile *profile)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	file->hosts = g_ptr_array_new();
	if (!profile->by_ktop)
		g_hash_table_add(seen, NAME_UNKNOWN);
	for (size_t i = 0; i < profile->samples->len; i++) {
		const char *host = g_array_index(profile->samples, struct profile_sample, i).host
					   ?: profile->host;

		if (g_hash_table_add(seen, (char *)host))
			add_host(files, file, host);
	}
}

static bool is_copy(struct file_set *files, const char *name, const struct parsed_profile *profile)
{
	const char *original =
		find_original(files, g_strdup_printf("%" PRIx64, profile_hash(profile)), name);

	if (original)
		g_message("leaving out %s, as it has the same samples as %s", name, original);
	return original;
}

static bool touches_range(const struct time_settings *time, const struct profile_interval *interval)
{
	return interval->end - 1 >= time->since &&
	       (!time->until || interval_origin(interval) < time->until);
}

/* How far the interval sticks out of --since and --until, on the worse side. */
static uint64_t overhang(const struct time_settings *time, const struct profile_interval *interval)
{
	uint64_t before = time->since - MIN(time->since, interval_origin(interval));
	uint64_t after = time->until ? interval->end - MIN(interval->end, time->until) : 0;

	return MAX(before, after);
}

/* Explains why --since and --until cannot cut that profile, or returns NULL. */
static char *describe_uncut(const struct file_set *files, const struct parsed_profile *profile)
{
	const struct time_settings *time = &files->settings->time;
	const struct profile_interval *sum = interval_at(profile, 0);
	g_autoptr(GTimeZone) zone = NULL;
	g_autofree char *from = NULL;
	g_autofree char *to = NULL;

	if (!sum->is_sum || !sum->end || !touches_range(time, sum) || !overhang(time, sum))
		return NULL;
	zone = g_time_zone_new_local();
	from = date_time_format(interval_origin(sum), zone);
	to = date_time_format(sum->end, zone);
	return g_strdup_printf("it is one sum from %s to %s, which --since and --until cannot cut",
			       from, to);
}

static struct parsed_profile *read_open(int fd, GByteArray *bytes, GError **error)
{
	struct stat status = {};

	if (fstat(fd, &status) || status.st_size <= PROFILE_BYTES_MAX)
		return profile_read(fd, bytes, error);
	format_error(error, "it is over %d MB", PROFILE_BYTES_MAX >> 20);
	return NULL;
}

static bool add_profile(struct file_set *files, const struct input_file *input, GError **error)
{
	const struct settings *settings = files->settings;
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autofree char *uncut = NULL;
	struct profile_file file = {};

	g_byte_array_append(bytes, input->head, input->head_size);
	file.kept = input->before ? profile_ref(input->before) : read_open(input->fd, bytes, error);
	if (!file.kept) {
		g_prefix_error(error, "cannot read %s: ", input->name);
		return false;
	}
	for (size_t i = 0; i < file.kept->remarks->len && !input->before; i++)
		g_message("%s, %s", input->name, (char *)file.kept->remarks->pdata[i]);
	if (settings->inputs[1] && is_copy(files, input->name, file.kept)) {
		profile_unref(file.kept);
		return true;
	}
	uncut = describe_uncut(files, file.kept);
	if (uncut && file_set_wants(files, interval_at(file.kept, 0)))
		g_message("showing all of %s: %s", input->name, uncut);
	file.path = g_strdup(input->name);
	file.series = files->series_count++;
	note_cover(files, &file, file.kept);
	note_hosts(files, &file, file.kept);
	if (input->is_file && settings->inputs[1])
		g_clear_pointer(&file.kept, profile_unref);
	g_ptr_array_add(files->list, g_memdup2(&file, sizeof(file)));
	return file.start || !(settings->time.since || settings->time.until) ||
	       format_error(error, "%s has no times for --since or --until to choose from",
			    input->name);
}

static bool add_input(struct file_set *files, const struct input_file *input, GError **error)
{
	bool added = true;

	if (perf_data_has_magic(input->head))
		added = format_error(error,
				     "%s is perf.data, which cannot be merged with other inputs; "
				     "convert it first: ktop --input %s --format=pprof -o FILE",
				     input->name, input->path);
	else if (!is_new(files, input->path))
		g_info("%s is given twice", input->name);
	else if (input->is_folder)
		add_folder(files, input->path);
	else
		added = add_profile(files, input, error);
	close(input->fd);
	return added;
}

static int compare_files(const void *left, const void *right)
{
	const struct profile_file *a = *(struct profile_file *const *)left,
				  *b = *(struct profile_file *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

bool file_set_fill(struct file_set *files, const struct settings *settings,
		   struct input_file *first, GError **error)
{
	*files = (struct file_set){
		.settings = settings,
		.list = g_ptr_array_new_with_free_func(profile_file_free),
		.paths = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL),
		.contents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.texts = g_string_chunk_new(4096),
		.takes_before = first->before,
		.earliest = UINT64_MAX,
	};
	if (!add_input(files, first, error))
		return false;
	for (char **path = settings->inputs + 1; *path; path++) {
		struct input_file input;

		if (!input_open(&input, *path, error) || !add_input(files, &input, error))
			return false;
	}
	g_hash_table_remove_all(files->paths);
	g_hash_table_remove_all(files->contents);
	g_ptr_array_sort(files->list, compare_files);
	return true;
}

void file_set_clear(struct file_set *files)
{
	g_ptr_array_unref(files->list);
	g_hash_table_unref(files->paths);
	g_hash_table_unref(files->contents);
	g_string_chunk_free(files->texts);
	g_free(files->latest_path);
}

/* A folder may hold a FIFO, and opening that must not block. */
static int open_regular(const char *path, struct stat *status, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0) {
		format_error(error, "%s", g_strerror(errno));
	} else if (fstat(fd, status) || !S_ISREG(status->st_mode)) {
		format_error(error, "it is not a regular file");
		close(fd);
		fd = -1;
	}
	return fd;
}

static struct parsed_profile *read_path(const char *path, GError **error)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct stat status;
	SCOPED_FD int fd = open_regular(path, &status, error);

	return fd < 0 ? NULL : read_open(fd, bytes, error);
}

struct parsed_profile *profile_file_read_small(const char *path, size_t max)
{
	g_autofree uint8_t *bytes = NULL;
	struct stat status;
	SCOPED_FD int fd = open_regular(path, &status, NULL);

	if (fd < 0 || (uint64_t)status.st_size > max)
		return NULL;
	/* Asking for one more byte tells whether the size is true. */
	bytes = g_malloc(status.st_size + 1);
	if (read(fd, bytes, status.st_size + 1) != status.st_size)
		return NULL;
	return profile_parse_up_to(bytes, status.st_size, max, NULL);
}

bool file_set_wants(const struct file_set *files, const struct profile_interval *interval)
{
	const struct time_settings *time = &files->settings->time;

	return touches_range(time, interval) &&
	       (!interval->is_sum || overhang(time, interval) <= NSEC_PER_SEC);
}

static bool is_recorded(const struct parsed_profile *profile)
{
	for (size_t i = 0; i < profile->intervals->len; i++)
		if (!interval_at(profile, i)->end || !interval_at(profile, i)->length)
			return profile->by_ktop && profile->intervals->len > 1;
	return profile->by_ktop;
}

struct parsed_profile *file_set_read(struct file_set *files, struct profile_file *file)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *uncut = NULL;
	struct parsed_profile *profile;

	if (file->excluded)
		return NULL;
	profile = file->kept ? profile_ref(file->kept) : read_path(file->path, &error);
	if (profile && file->in_folder && !is_recorded(profile))
		format_error(&error, "it was not written by --record");
	if (error)
		skip(files, file->path, error->message);
	for (size_t i = 0; profile && !error && i < profile->intervals->len; i++)
		if (file_set_wants(files, interval_at(profile, i)))
			return profile;
	uncut = profile && !error ? describe_uncut(files, profile) : NULL;
	if (uncut)
		skip(files, file->path, uncut);
	files->skipped_sum |= uncut != NULL;
	profile_unref(profile);
	file->excluded = true;
	return NULL;
}

bool file_set_refuse_range(const char *name, uint64_t from, uint64_t to, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autofree char *first = date_time_format(from, zone);
	g_autofree char *last = date_time_format(to, zone);

	return errno_error(error, ENOENT, "nothing was recorded in that range; %s covers %s to %s",
			   name, first, last);
}

bool file_set_refuse(struct file_set *files, GError **error)
{
	const struct settings *settings = files->settings;
	const char *name = settings->inputs[1] ? "the input" : settings->input;
	struct parsed_profile *last;

	if (files->earliest == UINT64_MAX || !(settings->time.since || settings->time.until))
		return errno_error(error, ENOENT, "%s has no readable file of --record", name);
	if (files->skipped_sum)
		return format_error(error, "nothing lies wholly in that range; widen it, or read a "
					   "folder of --record, which has seconds");
	last = files->latest_path ? read_path(files->latest_path, NULL) : NULL;
	if (last)
		note_cover(files, &(struct profile_file){}, last);
	profile_unref(last);
	return file_set_refuse_range(name, files->earliest, files->latest, error);
}
