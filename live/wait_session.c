#include "live/wait_session.h"

#include "config/base/errors.h"
#include "config/base/fd.h"
#include "config/base/proc_text.h"
#include "live/track/preexisting_children.h"

static GArray *list_one(pid_t pid)
{
	return g_array_append_val(g_array_new(false, false, sizeof(pid)), pid);
}

bool task_lives_since(pid_t id, uint64_t time)
{
	g_autofree char *stat = file_read_text("/proc/%d/stat", id);
	const char *threads = proc_stat_field(stat, STAT_THREADS);

	/* A process whose first thread has left is listed as a zombie too. */
	return threads && proc_stat_started_at(stat) <= time &&
	       (*proc_stat_field(stat, STAT_STATE) != 'Z' || strtol(threads, NULL, 10) > 1);
}

/* NULL if there are none. */
static GArray *list_survivors(const GArray *ids, uint64_t since)
{
	g_autoptr(GArray) survivors = g_array_new(false, false, sizeof(pid_t));

	for (unsigned int i = 0; ids && i < ids->len; i++)
		if (task_lives_since(g_array_index(ids, pid_t, i), since))
			g_array_append_val(survivors, g_array_index(ids, pid_t, i));
	return survivors->len ? g_steal_pointer(&survivors) : NULL;
}

static bool names_tasks(const struct target_settings *target)
{
	return (target->pids && target->pids->len) || (target->tids && target->tids->len);
}

/* The children that have inherited the first session's events must be named to the second. */
static struct target_settings choose_target(const struct run_info *run, pid_t pid)
{
	struct target_settings target = run->settings->target;

	target.command = NULL;
	if (pid)
		return (struct target_settings){ .pids = list_one(pid), .cpus = target.cpus };
	target.pids = run->command_pid ? list_one(run->command_pid)
				       : list_survivors(target.pids, run->start);
	target.tids = list_survivors(target.tids, run->start);
	if (target.pids && !target.no_inherit)
		children_add_descendants(target.pids, run->command_pid ? 0 : run->start);
	return target;
}

static struct sort_order order_for_waits(bool wakers)
{
	struct sort_order order = { { SORT_PROCESS }, 1, .process_by_default = true };

	sort_order_add_payload_key(&order, SORT_PAYLOAD, "wait");
	sort_order_insert(&order, SORT_SYMBOL);
	if (wakers)
		sort_order_add_payload_key(&order, SORT_PAYLOAD + 1, "waker");
	return order;
}

static void free_copy(void *copy)
{
	struct settings *settings = copy;

	g_clear_pointer(&settings->target.pids, g_array_unref);
	g_clear_pointer(&settings->target.tids, g_array_unref);
	g_free(settings);
}

struct session *wait_session_start(const struct session *running, pid_t pid, uint64_t duration,
				   GError **error)
{
	const struct run_info *run = session_run(running);
	const struct settings *first = run->settings;
	struct settings *settings;

	if (first->input || session_state(running) != SESSION_RUNNING) {
		errno_error(error, ESRCH,
			    first->input ? "this recording has no waits; record with --off-cpu"
					 : "the run has ended, so its waits cannot be taken");
		return NULL;
	}
	settings = g_memdup2(first, sizeof(*first));
	settings->target = choose_target(run, pid);
	/* A target that names no task would be the whole system. */
	if (names_tasks(&first->target) && !names_tasks(&settings->target)) {
		free_copy(settings);
		errno_error(error, ESRCH, "every task that -p or -t named has ended");
		return NULL;
	}
	settings->event = (struct event_settings){ .name = (char *)"cpu-clock", .off_cpu = true };
	settings->probes = (struct probe_settings){};
	settings->stacks.enabled = true;
	settings->stacks.children = false;
	if (settings->stacks.method == STACKS_LBR)
		settings->stacks.method = STACKS_DWARF;
	settings->rows.sort = order_for_waits(!first->output.batch);
	settings->rows.cgroups = true;
	settings->time.duration = duration;
	settings->time.iterations = 0;
	settings->annotate.symbol = NULL;
	settings->output.trace = false;
	settings->output.format = FORMAT_TEXT;
	return session_start_owning(settings, free_copy, error);
}
