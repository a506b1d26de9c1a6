#include "mmap_ring/perf_data/ring_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "config/base/errors.h"
#include "config/base/perf_folder.h"
#include "config/settings.h"
#include "mmap_ring/perf_data/record_stream.h"

#define PREFIX PERF_FOLDER_DATA "."

/* An interrupt can write a record to a ring ahead of an older one, but not by this much. */
#define DISORDER_MAX (10 * NSEC_PER_MSEC)

/* A file is read this far at a turn, so that choosing the next costs little. */
#define TURN (100 * NSEC_PER_MSEC)

/* A stream's own: one for the file's bytes, and one for what they unpack to. */
#define READING_CHUNKS 2

struct ring_file {
	char *path;
	struct stream stream;
	uint64_t newest;
	enum stream_state state;
};

struct ring_files {
	GPtrArray *all;
	struct chunk_pool pool;
	struct ring_file *reading;
	uint64_t turn_start;
};

static void ring_file_free(void *data)
{
	struct ring_file *file = data;

	stream_clear(&file->stream);
	close(file->stream.fd);
	g_free(file->path);
	g_free(file);
}

static bool is_ring_name(const char *name)
{
	return g_str_has_prefix(name, PREFIX) &&
	       g_ascii_string_to_unsigned(name + strlen(PREFIX), 10, 0, INT_MAX, NULL, NULL);
}

static bool add_file(struct ring_files *files, const char *folder, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	struct ring_file *file;
	int fd;

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return format_error(error, "%s is not a regular file", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno_error(error, errno, "%s: %s%s", name, g_strerror(errno),
				   errno == EMFILE ? "; raise `ulimit -n`" : "");
	file = g_new0(struct ring_file, 1);
	file->path = g_steal_pointer(&path);
	stream_init(&file->stream, fd, UINT64_MAX, &files->pool);
	g_ptr_array_add(files->all, file);
	return true;
}

/* The order of a directory's entries must not decide between records of the same time. */
static int compare_paths(const void *left, const void *right)
{
	return strverscmp((*(struct ring_file *const *)left)->path,
			  (*(struct ring_file *const *)right)->path);
}

static bool add_files(struct ring_files *files, const char *folder, GError **error)
{
	g_autoptr(GDir) directory = folder ? g_dir_open(folder, 0, NULL) : NULL;
	const char *name;

	while (directory && (name = g_dir_read_name(directory)))
		if (is_ring_name(name) && !add_file(files, folder, name, error))
			return false;
	g_ptr_array_sort(files->all, compare_paths);
	return files->all->len ||
	       format_error(error, "it is from perf record --threads, whose samples are in the "
				   "files data.N; give the whole folder");
}

struct ring_files *ring_files_open(const char *input, GError **error)
{
	struct ring_files *files = g_new0(struct ring_files, 1);
	g_autofree char *folder = perf_folder_of(input);

	files->all = g_ptr_array_new_with_free_func(ring_file_free);
	if (!add_files(files, folder, error))
		g_clear_pointer(&files, ring_files_close);
	return files;
}

void ring_files_close(struct ring_files *files)
{
	g_ptr_array_unref(files->all);
	chunk_pool_clear(&files->pool);
	g_free(files);
}

void ring_files_set_progress(struct ring_files *files, struct progress *progress)
{
	for (size_t i = 0; i < files->all->len; i++)
		stream_set_progress(&((struct ring_file *)files->all->pdata[i])->stream, progress);
}

static struct ring_file *find_laggard(const struct ring_files *files)
{
	struct ring_file *laggard = NULL;

	for (size_t i = 0; i < files->all->len; i++) {
		struct ring_file *file = files->all->pdata[i];

		if (file->state == STREAM_RECORD && (!laggard || file->newest < laggard->newest))
			laggard = file;
	}
	return laggard;
}

bool ring_files_read(struct ring_files *files, ring_record_taker *take, void *context,
		     uint64_t *complete)
{
	struct ring_file *file = files->reading;
	struct raw_record raw;

	if (!file || file->state != STREAM_RECORD || file->newest - files->turn_start > TURN) {
		file = files->reading = find_laggard(files);
		if (!file)
			return false;
		files->turn_start = file->newest;
		*complete = file->newest - MIN(file->newest, DISORDER_MAX);
	}
	file->state = stream_next(&file->stream, &raw);
	if (file->state == STREAM_RECORD && raw.header.type < PERF_USER_ATTR) {
		uint64_t time = take(context, &raw);

		file->newest = MAX(file->newest, time);
	}
	return true;
}

void ring_files_report_ends(const struct ring_files *files)
{
	for (size_t i = 0; i < files->all->len; i++) {
		const struct ring_file *file = files->all->pdata[i];

		stream_report_end(file->path, file->state);
	}
}

size_t ring_files_held_chunks(const struct ring_files *files)
{
	return files->pool.in_use - MIN(files->pool.in_use, READING_CHUNKS * files->all->len);
}
