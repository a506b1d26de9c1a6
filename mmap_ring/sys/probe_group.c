#include "mmap_ring/sys/probe_group.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/syscall.h>

#include "config/base/cancel.h"
#include "mmap_ring/sys/tracefs.h"

#define TOKEN_MASK ((UINT64_C(1) << 48) - 1)
#define ORPHAN "^\\w+:(" PROBE_GROUP_PREFIX "_\\d+_([0-9a-f]{12})/\\w+) "

/* An event stays busy until the kernel has let go of its perf events. */
#define BUSY_TRIES 500
#define BUSY_PAUSE_US 10000

struct probe_group {
	int tracefs;
	int fd;
	char *name;
	bool in_kernel;
	unsigned int places;
	GPtrArray *removals; /* a line for each event */
};

static const char *const files[] = { [false] = "uprobe_events", [true] = "kprobe_events" };

static const char *const profiles[] = { [false] = "uprobe_profile", [true] = "kprobe_profile" };

/* Those that a display takes by signalfd are blocked, and never come here. */
static const int fatal_signals[] = { SIGSEGV, SIGBUS,  SIGABRT, SIGILL,	 SIGFPE,  SIGTRAP,
				     SIGSYS,  SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2, SIGQUIT };

/* A handler has no other way to its data. It is written only while no handler is installed. */
static struct {
	const struct probe_group *group;
	struct sigaction previous[G_N_ELEMENTS(fatal_signals)];
} guard;

/* Truncating the file would remove everybody's probes. */
static int open_events(int tracefs, bool in_kernel)
{
	return openat(tracefs, files[in_kernel], O_WRONLY | O_APPEND | O_CLOEXEC);
}

static bool write_line(int fd, const char *line)
{
	return write(fd, line, strlen(line)) > 0;
}

static struct flock lock_of(uint64_t token)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = token, .l_len = 1 };
}

/* An owner takes its lock before it defines a probe, so a new group never looks orphaned. */
static void sweep(int tracefs, bool in_kernel)
{
	g_autoptr(GRegex) regex = g_regex_new(ORPHAN, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *text = tracefs_read_file(tracefs, "%s", files[in_kernel]);
	SCOPED_FD int fd = open_events(tracefs, in_kernel);
	g_autoptr(GMatchInfo) parts = NULL;

	for (g_regex_match(regex, text ?: "", 0, &parts); g_match_info_matches(parts);
	     g_match_info_next(parts, NULL)) {
		g_autofree char *event = g_match_info_fetch(parts, 1);
		g_autofree char *token = g_match_info_fetch(parts, 2);
		g_autofree char *removal = g_strconcat("-:", event, NULL);
		struct flock lock = lock_of(g_ascii_strtoull(token, NULL, 16));

		if (!fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK &&
		    write_line(fd, removal))
			g_info("removed %s, which a killed ktop had left", event);
	}
}

static void abandon(void *argument);

struct probe_group *probe_group_open(bool in_kernel, GError **error)
{
	uint64_t token = ((uint64_t)g_random_int() << 32 | g_random_int()) & TOKEN_MASK;
	struct probe_group *group = g_new(struct probe_group, 1);
	struct flock lock = lock_of(token);

	*group = (struct probe_group){
		.tracefs = tracefs_open(&kernel_linux, error),
		.fd = -1,
		.in_kernel = in_kernel,
		.name = g_strdup_printf(PROBE_GROUP_PREFIX "_%d_%012" PRIx64, getpid(), token),
		.removals = g_ptr_array_new_with_free_func(g_free),
	};
	if (group->tracefs >= 0) {
		sweep(group->tracefs, false);
		sweep(group->tracefs, true);
		group->fd = open_events(group->tracefs, in_kernel);
		if (group->fd >= 0 && !fcntl(group->fd, F_OFD_SETLK, &lock)) {
			cancel_add_undo(abandon, group);
			return group;
		}
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
			    "cannot use %s: %s", files[in_kernel],
			    errno == ENOENT
				    ? "this kernel was built without such probes"
				    : "probes need root, and a kernel that is not locked down");
	}
	probe_group_close(group);
	return NULL;
}

const char *probe_group_name(const struct probe_group *group)
{
	return group->name;
}

/* An entry of error_log is the reason, and on its next line the command. */
static char *find_reason(const struct probe_group *group, int code)
{
	g_autofree char *log = tracefs_read_file(group->tracefs, "error_log");
	char *command = log ? strstr(log, group->name) : NULL;
	const char *reason = command ? g_strrstr_len(log, command - log, "error: ") : NULL;

	if (code == EILSEQ)
		return g_strdup("that is in the middle of an instruction");
	if (!reason)
		return g_strdup(g_strerror(code));
	reason += strlen("error: ");
	return g_strdup_printf("%.*s%s", (int)strcspn(reason, "\n"), reason,
			       g_str_has_prefix(reason, "Failed to register")
				       ? "; it keeps probes out of some of its functions"
				       : "");
}

bool probe_group_add(struct probe_group *group, const char *event, const char *line, GError **error)
{
	g_autofree char *removal = g_strdup_printf("-:%s/%s", group->name, event), *reason = NULL;
	int code;

	cancel_hold();
	code = write_line(group->fd, line) ? 0 : errno;
	if (!code && !g_ptr_array_find_with_equal_func(group->removals, removal, g_str_equal, NULL))
		g_ptr_array_add(group->removals, g_steal_pointer(&removal));
	cancel_release();
	if (!code) {
		group->places++;
		return true;
	}
	reason = find_reason(group, code);
	g_set_error(error, code == EINVAL || code == EILSEQ ? G_OPTION_ERROR : G_FILE_ERROR, 0,
		    "the kernel refuses '%s': %s", strchr(line, ' ') + 1, reason);
	return false;
}

/* A line of a profile is "FILE EVENT HITS" for a uprobe, and "EVENT HITS MISSES" for a kprobe. */
static bool parse_hits(const char *line, const char *event, struct probe_hits *hits)
{
	g_autofree char *word = g_strdup_printf(" %.*s ", (int)strcspn(event, " "), event);
	const char *at = strstr(line, word);
	char *rest;

	if (!at)
		return false;
	hits->hits = g_ascii_strtoull(at + strlen(word), &rest, 10);
	hits->misses = g_ascii_strtoull(rest, NULL, 10);
	return true;
}

/* A profile names no groups, but has a line for each definition, in the same order. */
bool probe_group_read_hits(const struct probe_group *group, struct probe_hits *hits)
{
	g_autofree char *defined = tracefs_read_file(group->tracefs, "%s", files[group->in_kernel]);
	g_autofree char *counted =
		tracefs_read_file(group->tracefs, "%s", profiles[group->in_kernel]);
	char *definitions = defined, *counts = counted;
	unsigned int found = 0;

	while (definitions && counts) {
		const char *own = strstr(strsep(&definitions, "\n"), group->name);
		const char *line = strsep(&counts, "\n");

		if (own && (found == group->places ||
			    !parse_hits(line, own + strlen(group->name) + 1, &hits[found++])))
			return false;
	}
	return !definitions && !counts && found == group->places;
}

/* Async-signal-safe. */
static bool remove_all(const struct probe_group *group)
{
	int tries = BUSY_TRIES;

	for (size_t i = 0; i < group->removals->len; i++)
		while (!write_line(group->fd, group->removals->pdata[i]) && errno == EBUSY &&
		       --tries > 0)
			usleep(BUSY_PAUSE_US);
	return tries > 0;
}

static void on_fatal_signal(int number);

static void restore_handlers(void)
{
	struct sigaction now;

	/* The terminal's handlers may have come before these, and gone since. */
	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
		if (!sigaction(fatal_signals[i], NULL, &now) && now.sa_handler == on_fatal_signal)
			sigaction(fatal_signals[i], &guard.previous[i], NULL);
}

/*
 * The events are busy for as long as this process has its rings, which a child does not inherit.
 * The C library's fork() would take locks. Async-signal-safe.
 */
static void remove_after_exit(const struct probe_group *group)
{
	if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		return;
	syscall(__NR_close_range, 0, group->fd - 1, 0);
	syscall(__NR_close_range, group->fd + 1, ~0U, 0);
	syscall(SYS_exit_group, !remove_all(group));
}

static void abandon(void *argument)
{
	const struct probe_group *group = argument;

	for (size_t i = 0; i < group->removals->len; i++) {
		if (!write_line(group->fd, group->removals->pdata[i]) && errno == EBUSY) {
			remove_after_exit(group);
			return;
		}
	}
}

static void on_fatal_signal(int number)
{
	remove_after_exit(guard.group);
	restore_handlers();
	raise(number);
}

void probe_group_guard(const struct probe_group *group)
{
	const struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK };

	guard.group = group;
	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &guard.previous[i]);
		if (guard.previous[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
}

void probe_group_close(struct probe_group *group)
{
	if (!remove_all(group))
		g_message("another tracer is using the probes of %s; a later ktop will remove them",
			  group->name);
	cancel_remove_undo(abandon, group);
	restore_handlers();
	fd_close(&group->fd);
	fd_close(&group->tracefs);
	g_ptr_array_unref(group->removals);
	g_free(group->name);
	g_free(group);
}
