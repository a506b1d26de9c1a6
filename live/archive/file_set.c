#include "live/archive/file_set.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/unreadable.h"
#include "config/values/moment.h"
#include "live/archive/fingerprint.h"
#include "live/pprof/file_name.h"
#include "symbols/names/naming.h"

#define WARNINGS_MAX 20

static void skip(struct file_set *files, const char *path, const char *reason)
{
	if (files->skipped < WARNINGS_MAX)
		g_message("skipping %s: %s", path, reason);
	else if (files->skipped == WARNINGS_MAX)
		g_message("skipping more files; -v names them");
	if (files->skipped++ >= WARNINGS_MAX)
		g_info("skipping %s: %s", path, reason);
}

static bool is_new(struct file_set *files, const char *path)
{
	char *real = realpath(path, NULL);

	return g_hash_table_add(files->paths, real ?: strdup(path));
}

/* Takes over the key. Returns the path that came with it before, or NULL. */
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

/* A gzip file ends in the checksum and the size of its content. 0 if it cannot be read. */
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

/* Only files of one host that begin in the same second are opened. */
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

static void add_host(struct file_set *files, struct volume *volume, const char *host)
{
	struct file_name name;

	file_name_set_host(&name, host);
	g_ptr_array_add(volume->hosts, g_string_chunk_insert_const(files->texts, name.host));
}

static void volume_free(void *data)
{
	struct volume *volume = data;

	document_unref(volume->kept);
	g_clear_pointer(&volume->rivals, g_hash_table_unref);
	g_ptr_array_unref(volume->hosts);
	g_free(volume->path);
	g_free(volume);
}

static void add_recorded(struct file_set *files, const char *path, const struct file_name *name,
			 GHashTable *hosts)
{
	const struct time_settings *time = &files->settings->time;
	uint64_t start = CLAMP(name->start, 0, (int64_t)(DOCUMENT_TIME_MAX / NSEC_PER_SEC));
	struct volume volume = { .start = start * NSEC_PER_SEC,
				 .end = (start + FILE_NAME_SPAN) * NSEC_PER_SEC,
				 .in_folder = true };

	files->earliest = MIN(files->earliest, volume.start);
	if (volume.start >= files->latest) {
		files->latest = volume.start;
		g_free(files->latest_path);
		files->latest_path = g_strdup(path);
	}
	if (volume.end <= time->since || (time->until && volume.start >= time->until) ||
	    !is_new(files, path) || is_recorded_copy(files, path, name))
		return;
	if (!g_hash_table_contains(hosts, name->host))
		g_hash_table_insert(hosts, g_strdup(name->host),
				    GUINT_TO_POINTER(files->series_count++));
	volume.series = GPOINTER_TO_UINT(g_hash_table_lookup(hosts, name->host));
	volume.path = g_strdup(path);
	volume.hosts = g_ptr_array_new();
	add_host(files, &volume, name->host);
	g_ptr_array_add(files->volumes, g_memdup2(&volume, sizeof(volume)));
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The paths in it, sorted. Names that begin with a dot are unfinished files and locks. */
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
	g_ptr_array_sort(paths, compare_names);
	return paths;
}

/* Subfolders go to `below`, if there is one. */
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

static const struct stretch_of_time *stretch_at(const struct document *document, size_t index)
{
	return &g_array_index(document->stretches, struct stretch_of_time, index);
}

static void note_cover(struct file_set *files, struct volume *volume,
		       const struct document *document)
{
	volume->start = UINT64_MAX;
	for (size_t i = 0; i < document->stretches->len; i++) {
		const struct stretch_of_time *stretch = stretch_at(document, i);

		volume->start = MIN(volume->start, stretch_origin(stretch));
		volume->end = MAX(volume->end, stretch->end);
	}
	files->earliest = MIN(files->earliest, volume->start);
	files->latest = MAX(files->latest, volume->end);
}

/* Other tools' profiles that name no host may be of any. */
static void note_hosts(struct file_set *files, struct volume *volume,
		       const struct document *document)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	volume->hosts = g_ptr_array_new();
	if (!document->own)
		g_hash_table_add(seen, NAME_UNKNOWN);
	for (size_t i = 0; i < document->samples->len; i++) {
		const char *host = g_array_index(document->samples, struct document_sample, i).host
					   ?: document->host;

		if (g_hash_table_add(seen, (char *)host))
			add_host(files, volume, host);
	}
}

static bool is_copy(struct file_set *files, const char *name, const struct document *document)
{
	const char *original = find_original(
		files, g_strdup_printf("%" PRIx64, fingerprint_document(document)), name);

	if (original)
		g_message("leaving out %s, as it has the same samples as %s", name, original);
	return original;
}

static bool touches_range(const struct time_settings *time, const struct stretch_of_time *stretch)
{
	return stretch->end - 1 >= time->since &&
	       (!time->until || stretch_origin(stretch) < time->until);
}

/* How far it reaches out of the range, on the side where that is more. */
static uint64_t overhang(const struct time_settings *time, const struct stretch_of_time *stretch)
{
	uint64_t before = time->since - MIN(time->since, stretch_origin(stretch));
	uint64_t after = time->until ? stretch->end - MIN(stretch->end, time->until) : 0;

	return MAX(before, after);
}

/* Says why the range cannot be had exactly from that document, or returns NULL. */
static char *describe_uncut(const struct file_set *files, const struct document *document)
{
	const struct time_settings *time = &files->settings->time;
	const struct stretch_of_time *sum = stretch_at(document, 0);
	g_autoptr(GTimeZone) zone = NULL;
	g_autofree char *from = NULL;
	g_autofree char *to = NULL;

	if (!sum->is_sum || !sum->end || !touches_range(time, sum) || !overhang(time, sum))
		return NULL;
	zone = g_time_zone_new_local();
	from = moment_spell(stretch_origin(sum), zone);
	to = moment_spell(sum->end, zone);
	return g_strdup_printf("it is one sum from %s to %s, which --since and --until cannot cut",
			       from, to);
}

static struct document *read_open(int fd, GByteArray *bytes, GError **error)
{
	struct stat status = {};

	if (fstat(fd, &status) || status.st_size <= DOCUMENT_BYTES_MAX)
		return document_read(fd, bytes, error);
	unreadable(error, "it is over %d MB", DOCUMENT_BYTES_MAX >> 20);
	return NULL;
}

static bool add_document(struct file_set *files, const struct input_file *input, GError **error)
{
	const struct settings *settings = files->settings;
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autofree char *uncut = NULL;
	struct volume volume = {};

	g_byte_array_append(bytes, input->head, input->head_size);
	volume.kept = read_open(input->fd, bytes, error);
	if (!volume.kept) {
		g_prefix_error(error, "cannot read %s: ", input->name);
		return false;
	}
	if (settings->inputs[1] && is_copy(files, input->name, volume.kept)) {
		document_unref(volume.kept);
		return true;
	}
	uncut = describe_uncut(files, volume.kept);
	if (uncut && file_set_wants(files, stretch_at(volume.kept, 0)))
		g_message("showing all of %s: %s", input->name, uncut);
	volume.path = g_strdup(input->name);
	volume.series = files->series_count++;
	note_cover(files, &volume, volume.kept);
	note_hosts(files, &volume, volume.kept);
	if (input->is_file && settings->inputs[1])
		g_clear_pointer(&volume.kept, document_unref);
	g_ptr_array_add(files->volumes, g_memdup2(&volume, sizeof(volume)));
	return volume.start || !(settings->time.since || settings->time.until) ||
	       unreadable(error, "%s has no times for --since or --until to choose from",
			  input->name);
}

static bool add_input(struct file_set *files, const struct input_file *input, GError **error)
{
	bool added = true;

	if (recording_has_magic(input->head))
		added = unreadable(error,
				   "%s is perf.data, which cannot be merged with other inputs; "
				   "convert it first: ktop --input %s --format=pprof -o FILE",
				   input->name, input->path);
	else if (!is_new(files, input->path))
		g_info("%s is given twice", input->name);
	else if (input->is_folder)
		add_folder(files, input->path);
	else
		added = add_document(files, input, error);
	close(input->fd);
	return added;
}

static int compare_volumes(const void *left, const void *right)
{
	const struct volume *a = *(struct volume *const *)left, *b = *(struct volume *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

bool file_set_fill(struct file_set *files, const struct settings *settings,
		   struct input_file *first, GError **error)
{
	*files = (struct file_set){
		.settings = settings,
		.volumes = g_ptr_array_new_with_free_func(volume_free),
		.paths = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL),
		.contents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.texts = g_string_chunk_new(4096),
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
	g_ptr_array_sort(files->volumes, compare_volumes);
	return true;
}

void file_set_clear(struct file_set *files)
{
	g_ptr_array_unref(files->volumes);
	g_hash_table_unref(files->paths);
	g_hash_table_unref(files->contents);
	g_string_chunk_free(files->texts);
	g_free(files->latest_path);
}

/* What stands in a folder may be a FIFO, which must not be waited for. */
static struct document *read_path(const char *path, GError **error)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct document *document = NULL;
	struct stat status;

	if (fd < 0) {
		unreadable(error, "%s", g_strerror(errno));
		return NULL;
	}
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		unreadable(error, "it is not a regular file");
	else
		document = read_open(fd, bytes, error);
	close(fd);
	return document;
}

bool file_set_wants(const struct file_set *files, const struct stretch_of_time *stretch)
{
	const struct time_settings *time = &files->settings->time;

	return touches_range(time, stretch) &&
	       (!stretch->is_sum || overhang(time, stretch) <= NSEC_PER_SEC);
}

static bool is_recorded(const struct document *document)
{
	for (size_t i = 0; i < document->stretches->len; i++)
		if (!stretch_at(document, i)->end || !stretch_at(document, i)->length)
			return document->own && document->stretches->len > 1;
	return document->own;
}

struct document *file_set_read(struct file_set *files, struct volume *volume)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *uncut = NULL;
	struct document *document;

	if (volume->spent)
		return NULL;
	document = volume->kept ? document_ref(volume->kept) : read_path(volume->path, &error);
	if (document && volume->in_folder && !is_recorded(document))
		unreadable(&error, "it was not written by --record");
	if (error)
		skip(files, volume->path, error->message);
	for (size_t i = 0; document && !error && i < document->stretches->len; i++)
		if (file_set_wants(files, stretch_at(document, i)))
			return document;
	uncut = document && !error ? describe_uncut(files, document) : NULL;
	if (uncut)
		skip(files, volume->path, uncut);
	files->skipped_sum |= uncut != NULL;
	document_unref(document);
	volume->spent = true;
	return NULL;
}

bool file_set_refuse_range(const char *name, uint64_t from, uint64_t to, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_autofree char *first = moment_spell(from, zone);
	g_autofree char *last = moment_spell(to, zone);

	return unreadable(error, "nothing was recorded in that range; %s covers %s to %s", name,
			  first, last);
}

bool file_set_refuse(struct file_set *files, GError **error)
{
	const struct settings *settings = files->settings;
	const char *name = settings->inputs[1] ? "the input" : settings->input;
	struct document *last;

	if (files->earliest == UINT64_MAX || !(settings->time.since || settings->time.until))
		return unreadable(error, "%s has no readable file of --record", name);
	if (files->skipped_sum)
		return unreadable(error, "nothing lies wholly in that range; widen it, or read a "
					 "folder of --record, which has seconds");
	last = files->latest_path ? read_path(files->latest_path, NULL) : NULL;
	if (last)
		note_cover(files, &(struct volume){}, last);
	document_unref(last);
	return file_set_refuse_range(name, files->earliest, files->latest, error);
}
