#include "tests/unit/support/fake_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/support/unit.h"

static struct fake_event *event_of(const struct fake_kernel *fake, int fd)
{
	for (unsigned int i = 0; i < fake->events->len; i++)
		if (((struct fake_event *)fake->events->pdata[i])->fd == fd)
			return fake->events->pdata[i];
	g_error("descriptor %d is no event", fd);
}

static int version_needed(const struct perf_event_attr *attr)
{
	if (attr->read_format & PERF_FORMAT_LOST)
		return LINUX(6, 0);
	if (attr->ATTR_BUILD_ID)
		return LINUX(5, 12);
	if (attr->cgroup || attr->sample_type & PERF_SAMPLE_CGROUP)
		return LINUX(5, 7);
	if (attr->ksymbol)
		return LINUX(5, 0);
	if (attr->sample_max_stack)
		return LINUX(4, 8);
	return attr->use_clockid ? LINUX(4, 1) : 0;
}

static bool is_denied(const struct fake_kernel *fake, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool chains = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
	bool kernel = !attr->exclude_kernel || (chains && !attr->exclude_callchain_kernel);
	bool cpu_wide = event->pid == -1 || event->flags & PERF_FLAG_PID_CGROUP;

	return !fake->privileged && fake->paranoid > (cpu_wide ? 0 : kernel ? 1 : 2);
}

static int refusal(struct fake_kernel *fake, const struct fake_event *event)
{
	int code = fake->quirk ? fake->quirk(fake, event) : 0;

	if (code)
		return code;
	if (fake->version < version_needed(&event->attr))
		return EINVAL;
	if (is_denied(fake, event))
		return EACCES;
	if (fake->events->len >= fake->files.rlim_cur)
		return EMFILE;
	if (event->attr.type == PERF_TYPE_HARDWARE && !fake->has_pmu)
		return ENOENT;
	if (event->leader &&
	    (event->leader->pid != event->pid || event->leader->cpu != event->cpu ||
	     event->leader->attr.inherit != event->attr.inherit ||
	     event->leader->attr.clockid != event->attr.clockid))
		return EINVAL;
	return event->attr.precise_ip > fake->max_precision ? EOPNOTSUPP
							    : fake_driver_refusal(fake, event);
}

static int fake_open_in_group(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
			      int leader, unsigned long flags)
{
	struct fake_event event = { .attr = *attr, .pid = pid, .cpu = cpu, .flags = flags };
	struct fake_kernel *fake = context;
	int code, ends[2];

	event.leader = leader < 0 ? NULL : event_of(fake, leader);
	code = refusal(fake, &event);
	if (code)
		return -code;
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	event.fd = ends[0];
	event.writer = ends[1];
	event.enabled = !attr->disabled;
	g_ptr_array_add(fake->events, g_memdup2(&event, sizeof(event)));
	return event.fd;
}

static int fake_open(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		     unsigned long flags)
{
	return fake_open_in_group(context, attr, pid, cpu, -1, flags);
}

void fake_kernel_hang_up(struct fake_event *event)
{
	if (event->writer >= 0)
		close(event->writer);
	event->writer = -1;
}

static void fake_close(void *context, int fd)
{
	struct fake_kernel *fake = context;
	struct fake_event *event = event_of(fake, fd);

	fake_kernel_hang_up(event);
	close(fd);
	g_ptr_array_remove(fake->events, event);
}

static int fake_ioctl(void *context, int fd, unsigned long request, long argument)
{
	struct fake_event *event = event_of(context, fd);

	if (request == PERF_EVENT_IOC_SET_FILTER) {
		g_strlcpy(event->filter, (const char *)argument, sizeof(event->filter));
		return strstr(event->filter, "nonsense") ? -EINVAL : 0;
	}
	if (request != PERF_EVENT_IOC_SET_OUTPUT) {
		event->enabled = request == PERF_EVENT_IOC_ENABLE;
		if (event->leader && argument == PERF_IOC_FLAG_GROUP)
			event->leader->enabled = event->enabled;
		return 0;
	}
	event->output = event_of(context, argument);
	if (event->output->cpu != event->cpu || event->output->attr.clockid != event->attr.clockid)
		return -EINVAL;
	return event->output->ring ? 0 : -EINVAL;
}

static int fake_read(void *context, int fd, void *buffer, size_t size)
{
	struct fake_kernel *fake = context;
	const struct fake_event *event = event_of(fake, fd);
	uint64_t format = event->attr.read_format, *words = buffer;
	size_t count = 1 + __builtin_popcountll(format);

	assert_true(format);
	assert_true(size >= count * sizeof(*words));
	fake->reads++;
	*words++ = 0;
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		*words++ = event->time_enabled;
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		*words++ = event->time_running;
	if (format & PERF_FORMAT_LOST)
		*words = event->lost;
	return (int)(count * sizeof(*words));
}

static int fake_map(void *context, int fd, size_t size, void **memory)
{
	struct fake_kernel *fake = context;
	struct fake_event *event = event_of(fake, fd);

	if (size > fake->lockable)
		return -EPERM;
	fake->lockable -= size;
	*memory = event->ring = fake_ring_new(size - getpagesize());
	if (event->enabled && event->attr.precise_ip < fake->firing_precisions &&
	    fake_driver_fires(fake, event))
		fake_ring_write(event->ring, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0x1000));
	return 0;
}

static void fake_unmap(void *context, void *memory, size_t size)
{
	((struct fake_kernel *)context)->lockable += size;
	g_free(memory);
}

static int fake_file_limit(void *context, const struct rlimit *wanted, struct rlimit *old)
{
	struct fake_kernel *fake = context;

	if (old)
		*old = fake->files;
	if (wanted)
		fake->files = *wanted;
	return 0;
}

static void keep_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
			 const char *message, void *log)
{
	g_string_append_printf(log, "%s%s\n", level & G_LOG_LEVEL_INFO ? "" : "!", message);
}

int fake_kernel_set_up(void **state)
{
	struct fake_kernel *fake = *state = g_new(struct fake_kernel, 1);

	*fake = (struct fake_kernel){
		.kernel = { g_dir_make_tmp("ktop-kernel-XXXXXX", NULL), fake, fake_open, fake_close,
			    fake_ioctl, fake_read, fake_map, fake_unmap, fake_file_limit,
			    fake_open_in_group },
		.version = LINUX(6, 12),
		.paranoid = 2,
		.privileged = true,
		.has_pmu = true,
		.max_precision = 3,
		.firing_precisions = 4,
		.lockable = UINT32_MAX,
		.files = { 4096, 4096 },
		.events = g_ptr_array_new_with_free_func(g_free),
		.settings.stacks = { .dump_size = 8192, .max_frames = 512 },
		.settings.output.batch = true,
		/* So a run without stacks has one dump level, and one event for each target. */
		.settings.symbols.runtimes = RUNTIMES_OFF,
		.log = g_string_new(""),
	};
	g_log_set_default_handler(keep_message, fake->log);
	fake_kernel_put_file(fake, "/sys/devices/system/cpu/online", "0-1\n");
	return 0;
}

static int remove_file(const char *path, const struct stat *status G_GNUC_UNUSED,
		       int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

int fake_kernel_tear_down(void **state)
{
	struct fake_kernel *fake = *state;
	struct target_settings *target = &fake->settings.target;
	unsigned int left_open;

	sampler_close(fake->sampler);
	left_open = fake->events->len;
	g_log_set_default_handler(g_log_default_handler, NULL);
	nftw(fake->kernel.root, remove_file, 16, FTW_DEPTH | FTW_PHYS);
	g_free((char *)fake->kernel.root);
	g_ptr_array_unref(fake->events);
	g_clear_pointer(&target->pids, g_array_unref);
	g_clear_pointer(&target->tids, g_array_unref);
	g_clear_pointer(&target->cpus, g_array_unref);
	g_clear_error(&fake->error);
	g_string_free(fake->log, true);
	g_free(fake);
	return left_open ? -1 : 0;
}

void fake_kernel_put_file(struct fake_kernel *fake, const char *path, const char *text)
{
	g_autofree char *file = g_strconcat(fake->kernel.root, path, NULL);
	g_autofree char *folder = g_path_get_dirname(file);

	assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
	assert_true(g_file_set_contents_full(file, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

void fake_kernel_add_thread(struct fake_kernel *fake, pid_t pid, pid_t tid, uid_t uid)
{
	g_autofree char *status = g_strdup_printf("Name:\tx\nTgid:\t%d\nUid:\t7\t%u\n", pid, uid);
	g_autofree char *in_process = g_strdup_printf("/proc/%d/task/%d/status", pid, tid);
	g_autofree char *alone = g_strdup_printf("/proc/%d/status", tid);

	fake_kernel_put_file(fake, in_process, status);
	fake_kernel_put_file(fake, alone, status);
}

static void reopen(struct fake_kernel *fake)
{
	g_autofree char *paranoid = g_strdup_printf("%d\n", fake->paranoid);

	fake_kernel_put_file(fake, "/proc/sys/kernel/perf_event_paranoid", paranoid);
	sampler_close(fake->sampler);
	g_clear_error(&fake->error);
	g_string_truncate(fake->log, 0);
	fake->sampler = sampler_open_on(&fake->kernel, &fake->settings, fake->settings.event.name,
					fake->command, &fake->error);
}

const struct sampling *fake_kernel_open(struct fake_kernel *fake)
{
	reopen(fake);
	assert_string_equal(fake->error ? fake->error->message : "", "");
	return sampler_describe(fake->sampler);
}

void fake_kernel_refuses(struct fake_kernel *fake, const char *words)
{
	reopen(fake);
	assert_null(fake->sampler);
	assert_int_equal(fake->events->len, 0);
	if (!fake->error || !strstr(fake->error->message, words))
		fail_msg("no '%s' in '%s'", words, fake->error ? fake->error->message : "");
}

bool fake_event_is_other_timer(const struct fake_event *event, const struct fake_event *found)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_CPU_CLOCK && event->pid == -1 &&
	       event->attr.sample_stack_user == found->attr.sample_stack_user &&
	       event->attr.sample_period > found->attr.sample_period;
}

double fake_kernel_clock_rate(const struct fake_kernel *fake, int cpu)
{
	double rate = 0;

	for (unsigned int i = 0; i < fake->events->len; i++) {
		const struct fake_event *event = fake->events->pdata[i];

		if (event->enabled && event->cpu == cpu && !event->attr.mmap && !event->attr.freq)
			rate += (double)NSEC_PER_SEC / (double)event->attr.sample_period;
	}
	return rate;
}

static struct fake_event *find_event(const struct fake_kernel *fake, pid_t pid, int cpu,
				     bool tracks)
{
	struct fake_event *found = NULL;

	for (unsigned int i = 0; i < fake->events->len; i++) {
		struct fake_event *event = fake->events->pdata[i];
		pid_t target = event->flags & PERF_FLAG_PID_CGROUP ? -1 : event->pid;

		if (event->output && target == pid && event->cpu == cpu &&
		    event->attr.mmap == tracks &&
		    event->attr.sample_stack_user <= fake->settings.stacks.dump_size) {
			assert_true(!found || fake_event_is_other_timer(event, found));
			found = event;
		}
	}
	return found;
}

struct fake_event *fake_kernel_sampling(const struct fake_kernel *fake, pid_t pid, int cpu)
{
	return find_event(fake, pid, cpu, false);
}

struct fake_event *fake_kernel_tracking(const struct fake_kernel *fake, pid_t pid, int cpu)
{
	return find_event(fake, pid, cpu, true);
}
