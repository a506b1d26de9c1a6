#include "live/cputime/cpu_accounts.h"

#include <sched.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/id_list.h"
#include "config/base/proc_text.h"
#include "mmap_ring/sys/cpus.h"
#include "mmap_ring/sys/kernel_ops.h"

static char *read_proc(int32_t pid, int32_t tid, const char *name)
{
	return tid ? kernel_read_file(&kernel_linux, "/proc/%d/task/%d/%s", pid, tid, name)
		   : kernel_read_file(&kernel_linux, "/proc/%d/%s", pid, name);
}

static bool read_stat(struct task_clock *clock, int32_t pid, int32_t tid)
{
	g_autofree char *text = read_proc(pid, tid, "stat");
	const char *guest = proc_stat_field(text, STAT_GUEST_TIME);
	uint64_t tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);

	if (!guest)
		return false;
	clock->user = strtoull(proc_stat_field(text, STAT_UTIME), NULL, 10) * tick;
	clock->system = strtoull(proc_stat_field(text, STAT_STIME), NULL, 10) * tick;
	clock->guest = strtoull(guest, NULL, 10) * tick;
	return true;
}

static bool read_process(struct task_clock *clock, int32_t pid, bool split)
{
	if (!clock_read_process(pid, PROCESS_CLOCK_RUNTIME, &clock->runtime))
		return false;
	if (!split)
		return true;
	if (!clock_read_process(pid, PROCESS_CLOCK_USER, &clock->user) ||
	    !clock_read_process(pid, PROCESS_CLOCK_USER_AND_SYSTEM, &clock->system))
		return false;
	clock->system -= clock->user;
	return true;
}

/* clock_gettime() can read a thread's CPU clock only from within its own process. */
static bool read_thread(struct task_clock *clock, int32_t pid, int32_t tid, bool split)
{
	g_autofree char *text = read_proc(pid, tid, "schedstat");

	if ((!text || split) && !read_stat(clock, pid, tid))
		return false;
	clock->runtime = text ? strtoull(text, NULL, 10) : clock->user + clock->system;
	return true;
}

bool task_clock_read(struct task_clock *clock, int32_t pid, int32_t tid, struct cpu_modes modes)
{
	bool split = modes.user != modes.kernel;
	struct task_clock with_guest;

	*clock = (struct task_clock){};
	if (tid ? !read_thread(clock, pid, tid, split) : !read_process(clock, pid, split))
		return false;
	if (!modes.guest && read_stat(&with_guest, pid, tid))
		clock->guest = with_guest.guest;
	return true;
}

static uint64_t rise(uint64_t from, uint64_t to)
{
	return to - MIN(from, to);
}

/* As cputime_adjust() does for getrusage(), the ticks only divide the runtime. */
uint64_t task_clock_time_in(const struct task_clock *from, const struct task_clock *to,
			    struct cpu_modes modes)
{
	uint64_t runtime = rise(from->runtime, to->runtime);
	uint64_t system_ticks = rise(from->system, to->system);
	uint64_t ticks = rise(from->user, to->user) + system_ticks;
	uint64_t system = (unsigned __int128)runtime * system_ticks / MAX(ticks, 1);
	uint64_t guest = modes.guest ? 0 : rise(from->guest, to->guest);

	return (modes.user ? rise(guest, runtime - system) : 0) + (modes.kernel ? system : 0);
}

/* Each reading takes one sched_getaffinity() for each thread. */
#define PINNED_THREADS_MAX 16

/* A running task's runtime is brought up to date at each tick, or each second with nohz_full. */
#define RUNTIME_LAG_MAX NSEC_PER_SEC

struct baseline {
	int32_t id;
	bool taken;
	struct task_clock clock;
};

static int compare_baselines(const void *left, const void *right)
{
	return ((const struct baseline *)left)->id - ((const struct baseline *)right)->id;
}

static void add_baseline(struct cpu_accounts *accounts, int32_t pid, int32_t tid)
{
	struct baseline baseline = { .id = tid ?: pid };

	if (task_clock_read(&baseline.clock, pid, tid, accounts->modes))
		g_array_append_val(accounts->baselines, baseline);
}

static void account_free(void *account)
{
	lifetime_unref(((struct cpu_account *)account)->lifetime);
	epoch_unref(((struct cpu_account *)account)->last_epoch_samples.epoch);
	g_free(account);
}

void cpu_accounts_start(struct cpu_accounts *accounts, const GArray *processes)
{
	accounts->start = clock_now();
	accounts->cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	accounts->by_key = g_hash_table_new_full(NULL, NULL, NULL, account_free);
	accounts->baselines = g_array_new(false, false, sizeof(struct baseline));
	for (unsigned int i = 0; i < processes->len; i++) {
		pid_t pid = g_array_index(processes, pid_t, i);
		g_autoptr(GArray) tids = NULL;

		if (accounts->by_thread)
			tids = kernel_list_ids(&kernel_linux, "/proc/%d/task", pid);
		else
			add_baseline(accounts, pid, 0);
		for (unsigned int j = 0; tids && j < tids->len; j++)
			add_baseline(accounts, pid, g_array_index(tids, int32_t, j));
	}
	g_array_sort(accounts->baselines, compare_baselines);
}

void cpu_accounts_clear(struct cpu_accounts *accounts)
{
	g_clear_pointer(&accounts->by_key, g_hash_table_unref);
	g_clear_pointer(&accounts->baselines, g_array_unref);
}

/* A task that was born after the start has a baseline of zero. */
static void find_baseline(struct cpu_accounts *accounts, struct cpu_account *account)
{
	const struct baseline wanted = { .id = account->tid ?: account->pid };
	struct baseline *baseline = NULL;
	unsigned int index;

	if (account->lifetime->start_time < accounts->start &&
	    g_array_binary_search(accounts->baselines, &wanted, compare_baselines, &index))
		baseline = &g_array_index(accounts->baselines, struct baseline, index);
	account->read_at = MAX(account->lifetime->start_time, accounts->start);
	if (!baseline) {
		account->has_baseline = account->lifetime->start_time || accounts->by_thread;
		return;
	}
	account->baseline = baseline->clock;
	account->has_baseline = !baseline->taken;
	baseline->taken = true;
}

struct cpu_account *cpu_accounts_get(struct cpu_accounts *accounts,
				     const struct thread_identity *identity)
{
	void *key = GSIZE_TO_POINTER(cpu_accounts_key(accounts, identity->tid, identity->lifetime));
	struct cpu_account *account = g_hash_table_lookup(accounts->by_key, key);

	if (!account) {
		account = g_new(struct cpu_account, 1);
		*account = (struct cpu_account){ GPOINTER_TO_SIZE(key),
						 identity->pid,
						 accounts->by_thread ? identity->tid : 0,
						 lifetime_ref(identity->lifetime),
						 .gone = !identity->lifetime,
						 .threaded = !identity->lifetime };
		if (account->lifetime)
			find_baseline(accounts, account);
		g_hash_table_insert(accounts->by_key, key, account);
	}
	account->sampled = true;
	return account;
}

static bool is_pinned_within(int32_t tid, const GArray *cpus)
{
	cpu_set_t set[CPU_NUMBER_LIMIT / CPU_SETSIZE];

	if (sched_getaffinity(tid, sizeof(set), set))
		return false;
	for (unsigned int i = 0; i < cpus->len; i++)
		CPU_CLR_S(g_array_index(cpus, int, i), sizeof(set), set);
	return !CPU_COUNT_S(sizeof(set), set);
}

/* The kernel does not count a task's time by CPU, so its clock serves only if all is sampled. */
static bool stays_on_sampled_cpus(const struct cpu_accounts *accounts,
				  const struct cpu_account *account)
{
	const struct process *process = tasks_find_process(accounts->tasks, account->pid);

	if (account->tid || !process)
		return is_pinned_within(account->tid ?: account->pid, accounts->cpus);
	if (process->threads.length > PINNED_THREADS_MAX || snapshot_is_open(process->snapshot))
		return false;
	for (const GList *link = process->threads.head; link; link = link->next)
		if (!is_pinned_within(((struct thread *)link->data)->identity->tid, accounts->cpus))
			return false;
	return true;
}

/* Whether the clock continues the last reading. If not, the pid has been reused. */
static bool follows_on(const struct cpu_accounts *accounts, const struct cpu_account *account,
		       const struct task_clock *clock, uint64_t seen, uint64_t now)
{
	uint64_t span = now - MIN(account->read_at, now) + RUNTIME_LAG_MAX;

	return clock->runtime >= account->baseline.runtime + account->seen &&
	       (seen - account->seen) / (account->tid ? 1 : accounts->cpu_count) <= span;
}

bool cpu_accounts_read(const struct cpu_accounts *accounts, struct cpu_account *account,
		       uint64_t now, uint64_t *time)
{
	struct task_clock clock;
	uint64_t seen;
	bool known;

	if (account->gone)
		return false;
	if (accounts->cpus && !stays_on_sampled_cpus(accounts, account))
		return account->has_baseline = false;
	if (!task_clock_read(&clock, account->pid, account->tid, accounts->modes)) {
		account->gone = true;
		return false;
	}
	/* A tick in one mode can take time from the other, which was given out already. */
	seen = MAX(task_clock_time_in(&account->baseline, &clock, accounts->modes), account->seen);
	known = account->has_baseline && follows_on(accounts, account, &clock, seen, now);
	*time = seen - account->seen;
	account->seen = known ? seen : 0;
	account->read_at = now;
	account->has_baseline = true;
	if (!known)
		account->baseline = clock;
	return known;
}

static gboolean is_forgotten(void *key G_GNUC_UNUSED, void *value, void *context)
{
	const struct tasks *tasks = context;
	struct cpu_account *account = value;
	const struct thread *thread =
		g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(account->tid ?: account->pid));
	const struct process *process = account->tid ? (thread ? thread->process : NULL)
						     : tasks_find_process(tasks, account->pid);
	bool sampled = account->sampled;

	account->sampled = false;
	if (!account->users)
		g_clear_pointer(&account->last_epoch_samples.epoch, epoch_unref);
	return !sampled && !account->users && (!process || process->lifetime != account->lifetime);
}

void cpu_accounts_sweep(struct cpu_accounts *accounts)
{
	g_hash_table_foreach_remove(accounts->by_key, is_forgotten, (void *)accounts->tasks);
}
