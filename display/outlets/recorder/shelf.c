#include "display/outlets/recorder/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "live/pprof/names.h"

#define BLOCK 4096
#define WEIGH_EVERY 3600
#define MARK PPROF_COMMENT_RUN " "
#define MARK_WITHIN 4096

/* Looking into every file would take too long, but a large stranger must not push ours out. */
#define SUSPECT_SIZE (1 << 20)

struct shelved {
	int64_t start;
	uint64_t serial;
	uint64_t bytes;
	int64_t finished;
	const char *host; /* if it is of an earlier run; by g_intern_string() */
};

static void sum_add(struct shelf_sum *sum, const struct shelved *file)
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

static char *name_of(const struct shelf *shelf, const struct shelved *file)
{
	struct file_name name = shelf->name;

	if (file->host)
		file_name_set_host(&name, file->host);
	name.start = file->start;
	name.serial = file->serial;
	return file_name_format(&name);
}

/* 0 unless it is a regular file of this user. */
static uint64_t weigh(int folder, const char *name)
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

static void append(struct shelf *shelf, const struct shelved *file)
{
	g_queue_push_tail(&shelf->files, g_memdup2(file, sizeof(*file)));
	shelf->bytes += file->bytes;
	shelf->name.serial = MAX(shelf->name.serial, file->serial);
}

static bool is_earlier_host(const struct shelf *shelf, const char *host)
{
	return shelf->earlier_hosts && strcmp(host, shelf->name.host) &&
	       g_ptr_array_find_with_equal_func(shelf->earlier_hosts, host, g_str_equal, NULL);
}

static void consider(struct shelf *shelf, const char *text)
{
	struct file_name name;
	struct shelved file;
	struct stat status;
	bool renamed;

	if (!file_name_parse(text, &name) || name.serial > UINT32_MAX ||
	    fstatat(shelf->folder, text, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(status.st_mode) || !status.st_size)
		return;
	file = (struct shelved){ name.start, name.serial, in_blocks(status.st_size),
				 .host = g_intern_string(name.host) };
	renamed = is_earlier_host(shelf, name.host);
	if (status.st_uid != geteuid() || (!renamed && strcmp(name.host, shelf->name.host))) {
		sum_add(&shelf->foreign, &file);
	} else if (file.bytes < SUSPECT_SIZE || has_mark(shelf->folder, text)) {
		append(shelf, &file);
		if (renamed)
			sum_add(&shelf->renamed, &file);
	}
}

static int compare_order(const void *one, const void *other, void *unused G_GNUC_UNUSED)
{
	const struct shelved *a = one, *b = other;

	if (a->serial != b->serial)
		return a->serial < b->serial ? -1 : 1;
	return (a->start > b->start) - (a->start < b->start);
}

/*
 * For files of earlier runs, a pause cannot be told from a forward step of the clock. So that a
 * step cannot wipe the recording, no gap counts for more than a quarter of the time to keep.
 */
static void estimate_ages(struct shelf *shelf, int64_t wall, int64_t now)
{
	int64_t longest = MAX((int64_t)(shelf->keep.time / NSEC_PER_SEC / 4), SHELF_FILE_SECONDS);
	int64_t later = wall;

	for (GList *link = shelf->files.tail; link; link = link->prev) {
		struct shelved *file = link->data;
		int64_t gap = CLAMP(later - file->start, 0, longest);

		file->finished = now - gap + MIN(gap, SHELF_FILE_SECONDS);
		now -= gap;
		later = file->start;
	}
}

void shelf_load(struct shelf *shelf, int folder, int64_t wall, int64_t now)
{
	DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	shelf_clear(shelf);
	shelf->folder = folder;
	shelf->weighed = now;
	shelf->renamed = (struct shelf_sum){ .hosts = g_hash_table_new(g_str_hash, g_str_equal) };
	shelf->foreign = (struct shelf_sum){ .hosts = g_hash_table_new(g_str_hash, g_str_equal) };
	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));)
		consider(shelf, entry->d_name);
	closedir(listing);
	g_queue_sort(&shelf->files, compare_order, NULL);
	estimate_ages(shelf, wall, now);
}

void shelf_clear(struct shelf *shelf)
{
	g_queue_clear_full(&shelf->files, g_free);
	g_clear_pointer(&shelf->renamed.hosts, g_hash_table_unref);
	g_clear_pointer(&shelf->foreign.hosts, g_hash_table_unref);
	shelf->bytes = 0;
}

void shelf_add(struct shelf *shelf, const struct file_name *name, uint64_t size, int64_t now)
{
	append(shelf, &(struct shelved){ name->start, name->serial, in_blocks(size), now, NULL });
}

static int64_t age_by_name(const struct shelved *file, int64_t wall)
{
	return wall - file->start - SHELF_FILE_SECONDS;
}

void shelf_age_by_names(struct shelf *shelf, int64_t wall, int64_t now)
{
	for (GList *link = shelf->files.head; link; link = link->next) {
		struct shelved *file = link->data;

		if (file->host)
			file->finished = MIN(file->finished, now - age_by_name(file, wall));
	}
}

struct shelf_sum shelf_sum_overdue(const struct shelf *shelf, int64_t wall)
{
	const int64_t limit = shelf->keep.time / NSEC_PER_SEC;
	struct shelf_sum sum = {};

	for (const GList *link = shelf->files.head; limit && link; link = link->next) {
		const struct shelved *file = link->data;

		if (!file->host || age_by_name(file, wall) <= limit)
			break;
		sum_add(&sum, file);
	}
	return sum;
}

/* Someone may have moved files away, and so made room. */
static void weigh_again(struct shelf *shelf, int64_t now)
{
	shelf->weighed = now;
	shelf->bytes = 0;
	for (GList *link = shelf->files.head; link; link = link->next) {
		struct shelved *file = link->data;
		g_autofree char *name = name_of(shelf, file);

		file->bytes = weigh(shelf->folder, name);
		shelf->bytes += file->bytes;
	}
}

static bool is_past_limit(const struct shelf *shelf, uint64_t growing, int64_t now)
{
	const struct shelved *oldest = shelf->files.head ? shelf->files.head->data : NULL;

	if (!oldest || (!shelf->keep.time && !shelf->keep.bytes))
		return false;
	if (shelf->keep.time)
		return now - oldest->finished > (int64_t)(shelf->keep.time / NSEC_PER_SEC);
	/* The newest file stays, however large. */
	return shelf->bytes + in_blocks(growing) > shelf->keep.bytes &&
	       (growing || shelf->files.length > 1);
}

void shelf_prune(struct shelf *shelf, uint64_t growing, int64_t now)
{
	if (shelf->keep.bytes && now - shelf->weighed >= WEIGH_EVERY &&
	    is_past_limit(shelf, growing, now))
		weigh_again(shelf, now);
	while (is_past_limit(shelf, growing, now)) {
		const struct shelved *oldest = g_queue_peek_head(&shelf->files);
		g_autofree char *name = name_of(shelf, oldest);

		if (weigh(shelf->folder, name) && has_mark(shelf->folder, name)) {
			if (!unlinkat(shelf->folder, name, 0))
				sum_add(&shelf->deleted, oldest);
			else if (errno == EROFS) /* which it may not stay */
				return;
		}
		shelf->bytes -= oldest->bytes;
		g_free(g_queue_pop_head(&shelf->files));
	}
}
