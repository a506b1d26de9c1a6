#include "live/cputime/task_clock.h"

#include <unistd.h>

#include "config/base/clock.h"
#include "mmap_ring/sys/kernel_ops.h"

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum {
	STAT_UTIME = 11,
	STAT_STIME = 12,
	STAT_GUEST_TIME = 40,
};

static char *read_proc(int32_t pid, int32_t tid, const char *name)
{
	return tid ? kernel_read_file(&kernel_linux, "/proc/%d/task/%d/%s", pid, tid, name)
		   : kernel_read_file(&kernel_linux, "/proc/%d/%s", pid, name);
}

static bool read_stat(struct task_clock *clock, int32_t pid, int32_t tid)
{
	g_autofree char *text = read_proc(pid, tid, "stat");
	const char *name_end = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = name_end ? g_strsplit(name_end + 2, " ", 0) : NULL;
	uint64_t tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);

	if (!fields || g_strv_length(fields) <= STAT_GUEST_TIME)
		return false;
	clock->user = strtoull(fields[STAT_UTIME], NULL, 10) * tick;
	clock->system = strtoull(fields[STAT_STIME], NULL, 10) * tick;
	clock->guest = strtoull(fields[STAT_GUEST_TIME], NULL, 10) * tick;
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
