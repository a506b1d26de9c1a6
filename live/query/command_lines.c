#include "live/query/command_lines.h"

#include "config/base/clock.h"
#include "config/base/fd.h"

#define LINE_BYTES_MAX 512

struct command_line {
	uint64_t asked_for; /* the time of a window */
	char *comm;	    /* NULL, like the next, if there is none to read */
	char *text;
};

/* Shared by the display and a worker. */
struct command_reading {
	struct job job;
	atomic_uint references;
	struct mailbox *display;
	GHashTable *by_pid;
	atomic_bool done;
};

struct command_lines {
	GHashTable *by_pid;
	struct command_reading *reading; /* under way */
	uint64_t slack;			 /* by which a line may be older or newer than its window */
};

static void line_free(void *data)
{
	struct command_line *line = data;

	g_free(line->comm);
	g_free(line->text);
	g_free(line);
}

static GHashTable *table_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, line_free);
}

static void read_line(void *pid, void *data, void *unused G_GNUC_UNUSED)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", GPOINTER_TO_INT(pid));
	SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct command_line *line = data;
	char bytes[LINE_BYTES_MAX];
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, sizeof(bytes));

	/* A process that sets its title pads it. */
	while (size > 0 && (!bytes[size - 1] || bytes[size - 1] == ' '))
		size--;
	for (ssize_t i = 0; i < size; i++)
		bytes[i] = bytes[i] ?: ' ';
	line->comm = size > 0 ? file_read_text("/proc/%d/comm", GPOINTER_TO_INT(pid)) : NULL;
	if (line->comm && *line->comm) {
		line->comm[strlen(line->comm) - 1] = '\0';
		line->text = g_strndup(bytes, size);
	}
}

static void reading_run(struct job *job)
{
	struct command_reading *reading = (struct command_reading *)job;

	g_hash_table_foreach(reading->by_pid, read_line, NULL);
	reading->done = true;
	mailbox_wake(reading->display);
}

static void reading_release(struct job *job)
{
	struct command_reading *reading = (struct command_reading *)job;

	if (--reading->references)
		return;
	g_hash_table_unref(reading->by_pid);
	g_free(reading);
}

struct command_lines *command_lines_new(void)
{
	struct command_lines *lines = g_new0(struct command_lines, 1);

	lines->by_pid = table_new();
	return lines;
}

void command_lines_free(struct command_lines *lines)
{
	if (lines->reading)
		reading_release(&lines->reading->job);
	g_hash_table_unref(lines->by_pid);
	g_free(lines);
}

static bool is_near(const struct command_lines *lines, uint64_t one, uint64_t other)
{
	return MAX(one, other) - MIN(one, other) <= lines->slack;
}

static gboolean is_outdated(void *pid G_GNUC_UNUSED, void *line, void *lines)
{
	return !is_near(lines, ((struct command_line *)line)->asked_for, clock_now());
}

static void end_reading(struct command_lines *lines)
{
	struct command_reading *reading = g_steal_pointer(&lines->reading);
	GHashTableIter iterator;
	void *pid, *line;

	g_hash_table_iter_init(&iterator, reading->by_pid);
	while (g_hash_table_iter_next(&iterator, &pid, &line)) {
		g_hash_table_iter_steal(&iterator);
		g_hash_table_insert(lines->by_pid, pid, line);
	}
	reading_release(&reading->job);
}

static GHashTable *list_missing(const struct command_lines *lines, const GArray *pids,
				uint64_t time)
{
	GHashTable *missing = table_new();

	for (unsigned int i = 0; i < pids->len; i++) {
		void *pid = GINT_TO_POINTER(g_array_index(pids, int32_t, i));
		const struct command_line *known = g_hash_table_lookup(lines->by_pid, pid);
		struct command_line line = { .asked_for = time };

		if (!known || known->asked_for < time)
			g_hash_table_insert(missing, pid, g_memdup2(&line, sizeof(line)));
	}
	return missing;
}

void command_lines_request(struct command_lines *lines, const struct history *history,
			   const GArray *pids, uint64_t time)
{
	g_autoptr(GHashTable) missing = NULL;

	lines->slack = history->settings->time.refresh + NSEC_PER_SEC;
	if (lines->reading && lines->reading->done)
		end_reading(lines);
	if (lines->reading || history->settings->input || !history->workers ||
	    !is_near(lines, time, clock_now()))
		return;
	g_hash_table_foreach_remove(lines->by_pid, is_outdated, lines);
	missing = list_missing(lines, pids, time);
	if (!g_hash_table_size(missing))
		return;
	lines->reading = g_new(struct command_reading, 1);
	*lines->reading = (struct command_reading){
		.job = { reading_run, reading_release },
		.references = 2,
		.display = history->display,
		.by_pid = g_steal_pointer(&missing),
	};
	worker_pool_submit(history->workers, &lines->reading->job);
}

const char *command_lines_find(const struct command_lines *lines, int32_t pid, const char *comm,
			       uint64_t time)
{
	const struct command_line *line = g_hash_table_lookup(lines->by_pid, GINT_TO_POINTER(pid));

	if (!line || !is_near(lines, line->asked_for, time) ||
	    (comm && g_strcmp0(line->comm, comm)))
		return NULL;
	return line->text;
}

int command_line_title_head(const char *line)
{
	size_t length = strcspn(line, " ");

	return length && line[length] && line[length - 1] == ':' ? (int)length - 1 : 0;
}

char *command_line_abridge(const char *line, const char *comm)
{
	const char *slash = memrchr(line, '/', strcspn(line, " "));
	const char *program = slash ? slash + 1 : line;

	return g_str_has_prefix(program, comm) ? g_strdup(program)
					       : g_strdup_printf("%s (%s)", comm, program);
}
