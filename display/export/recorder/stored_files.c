#include "display/export/recorder/stored_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "live/codec/pprof_keywords.h"

#define BLOCK 4096
#define SIZES_REFRESH_SECONDS 3600
#define MARK PPROF_COMMENT_RUN " "
#define MARK_WITHIN 4096

/*
 * Checking every file's content would take too long, but a large file that is not ktop's must not
 * push ours out. So files from this size on are checked.
 */
#define SUSPECT_SIZE (1 << 20)

struct stored_file {
	int64_t start;
	uint64_t serial;
	uint64_t bytes;
	int64_t finished;
	const char *host; /* interned; NULL unless it is from an earlier run */
};

static void sum_add(struct stored_files_sum *sum, const struct stored_file *file)
{
	sum->last = file->start;
	sum->files++;
	sum->bytes += file->bytes;
	if (sum->hosts)
		g_hash_table_add(sum->hosts, (char *)file->host);
}

static uint64_t in_blocks(uint64_t size)
{
	return (size + BLOCK - 1) / BLOCK * BLOCK;
}

static char *name_of(const struct stored_files *stored, const struct stored_file *file)
{
	struct file_name name = stored->name;

	if (file->host)
		file_name_set_host(&name, file->host);
	name.start = file->start;
	name.serial = file->serial;
	return file_name_format(&name);
}

/* Returns 0 unless it is a regular file of this user. */
static uint64_t disk_usage(int folder, const char *name)
{
	struct stat status;

	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid())
		return 0;
	return in_blocks(status.st_size);
}

static bool has_mark(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	gzFile file = fd >= 0 ? gzdopen(fd, "r") : NULL;
	char head[MARK_WITHIN];
	int length = gzread(file, head, sizeof(head));
	bool marked = length > 0 && !gzdirect(file) && memmem(head, length, MARK, strlen(MARK));

	gzclose(file);
	return marked;
}

static void append(struct stored_files *stored, const struct stored_file *file)
{
	g_queue_push_tail(&stored->files, g_memdup2(file, sizeof(*file)));
	stored->bytes += file->bytes;
	stored->name.serial = MAX(stored->name.serial, file->serial);
}

static bool is_earlier_host(const struct stored_files *stored, const char *host)
{
	return stored->earlier_hosts && strcmp(host, stored->name.host) &&
	       g_ptr_array_find_with_equal_func(stored->earlier_hosts, host, g_str_equal, NULL);
}

static void consider(struct stored_files *stored, const char *text)
{
	struct file_name name;
	struct stored_file file;
	struct stat status;
	bool renamed;

	if (!file_name_parse(text, &name) || name.serial > UINT32_MAX ||
	    fstatat(stored->folder, text, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(status.st_mode) || !status.st_size)
		return;
	file = (struct stored_file){ name.start, name.serial, in_blocks(status.st_size),
				     .host = g_intern_string(name.host) };
	renamed = is_earlier_host(stored, name.host);
	if (status.st_uid != geteuid() || (!renamed && strcmp(name.host, stored->name.host))) {
		sum_add(&stored->foreign, &file);
	} else if (file.bytes < SUSPECT_SIZE || has_mark(stored->folder, text)) {
		append(stored, &file);
		if (renamed)
			sum_add(&stored->renamed, &file);
	}
}

static int compare_order(const void *one, const void *other, void *unused G_GNUC_UNUSED)
{
	const struct stored_file *a = one, *b = other;

	if (a->serial != b->serial)
		return a->serial < b->serial ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

/*
 * Between files of earlier runs, a pause looks the same as a forward step of the clock. So that a
 * step cannot wipe the recording, no gap counts for more than a quarter of the time to keep.
 */
static void estimate_ages(struct stored_files *stored, int64_t wall, int64_t now)
{
	int64_t longest =
		MAX((int64_t)(stored->keep.time / NSEC_PER_SEC / 4), RECORDING_FILE_SECONDS);
	int64_t later = wall;

	for (GList *link = stored->files.tail; link; link = link->prev) {
		struct stored_file *file = link->data;
		int64_t gap = CLAMP(later - file->start, 0, longest);

		file->finished = now - gap + MIN(gap, RECORDING_FILE_SECONDS);
		now -= gap;
		later = file->start;
	}
}

void stored_files_load(struct stored_files *stored, int folder, int64_t wall, int64_t now)
{
	DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	stored_files_clear(stored);
	stored->folder = folder;
	stored->sizes_read_at = now;
	stored->renamed =
		(struct stored_files_sum){ .hosts = g_hash_table_new(g_str_hash, g_str_equal) };
	stored->foreign =
		(struct stored_files_sum){ .hosts = g_hash_table_new(g_str_hash, g_str_equal) };
	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));)
		consider(stored, entry->d_name);
	closedir(listing);
	g_queue_sort(&stored->files, compare_order, NULL);
	estimate_ages(stored, wall, now);
}

void stored_files_clear(struct stored_files *stored)
{
	g_queue_clear_full(&stored->files, g_free);
	g_clear_pointer(&stored->renamed.hosts, g_hash_table_unref);
	g_clear_pointer(&stored->foreign.hosts, g_hash_table_unref);
	stored->bytes = 0;
}

void stored_files_add(struct stored_files *stored, const struct file_name *name, uint64_t size,
		      int64_t now)
{
	append(stored,
	       &(struct stored_file){ name->start, name->serial, in_blocks(size), now, NULL });
}

static int64_t age_by_name(const struct stored_file *file, int64_t wall)
{
	return wall - file->start - RECORDING_FILE_SECONDS;
}

void stored_files_age_by_names(struct stored_files *stored, int64_t wall, int64_t now)
{
	for (GList *link = stored->files.head; link; link = link->next) {
		struct stored_file *file = link->data;

		if (file->host)
			file->finished = MIN(file->finished, now - age_by_name(file, wall));
	}
}

struct stored_files_sum stored_files_sum_overdue(const struct stored_files *stored, int64_t wall)
{
	const int64_t limit = stored->keep.time / NSEC_PER_SEC;
	struct stored_files_sum sum = {};

	for (const GList *link = stored->files.head; limit && link; link = link->next) {
		const struct stored_file *file = link->data;

		if (!file->host || age_by_name(file, wall) <= limit)
			break;
		sum_add(&sum, file);
	}
	return sum;
}

/* Someone may have moved files away, and so made room. */
static void refresh_sizes(struct stored_files *stored, int64_t now)
{
	stored->sizes_read_at = now;
	stored->bytes = 0;
	for (GList *link = stored->files.head; link; link = link->next) {
		struct stored_file *file = link->data;
		g_autofree char *name = name_of(stored, file);

		file->bytes = disk_usage(stored->folder, name);
		stored->bytes += file->bytes;
	}
}

static bool is_past_limit(const struct stored_files *stored, uint64_t growing, int64_t now)
{
	const struct stored_file *oldest = stored->files.head ? stored->files.head->data : NULL;

	if (!oldest || (!stored->keep.time && !stored->keep.bytes))
		return false;
	if (stored->keep.time)
		return now - oldest->finished > (int64_t)(stored->keep.time / NSEC_PER_SEC);
	/* The newest file stays, however large. */
	return stored->bytes + in_blocks(growing) > stored->keep.bytes &&
	       (growing || stored->files.length > 1);
}

void stored_files_prune(struct stored_files *stored, uint64_t growing, int64_t now)
{
	if (stored->keep.bytes && now - stored->sizes_read_at >= SIZES_REFRESH_SECONDS &&
	    is_past_limit(stored, growing, now))
		refresh_sizes(stored, now);
	while (is_past_limit(stored, growing, now)) {
		const struct stored_file *oldest = g_queue_peek_head(&stored->files);
		g_autofree char *name = name_of(stored, oldest);

		if (disk_usage(stored->folder, name) && has_mark(stored->folder, name)) {
			if (!unlinkat(stored->folder, name, 0))
				sum_add(&stored->deleted, oldest);
			else if (errno == EROFS) /* it may become writable again */
				return;
		}
		stored->bytes -= oldest->bytes;
		g_free(g_queue_pop_head(&stored->files));
	}
}
