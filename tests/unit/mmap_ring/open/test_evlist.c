/* Several events at once, filters and payloads, on the fake kernel. */
#include <errno.h>
#include <unistd.h>

#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/unit.h"

#define PMUS "/sys/bus/event_source/devices"
#define IN_HARDIRQ 0x08

enum tracepoint_id {
	READ = 21,
	WRITE,
	SWITCH,
	PROBE
};

static struct fake_kernel *with_tracepoints(void **state)
{
	static const char *const paths[] = { "io/read", "io/write", "sched/switch",
					     "ktop_7/handle" };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autofree char *path =
			g_strdup_printf("/sys/kernel/tracing/events/%s/format", paths[i]);
		g_autofree char *format = g_strdup_printf(
			"name: x\nID: %zu\nformat:\n\tfield:int common_pid;\toffset:4;\n"
			"\tfield:char comm[16];\toffset:8;\n\tfield:__data_loc char[] path;\n",
			READ + i);

		fake_kernel_put_file(*state, path, format);
	}
	fake_kernel_put_file(*state, "/sys/kernel/tracing/available_events", "io:read\nio:write\n");
	return *state;
}

static const struct sampling *open_events(struct fake_kernel *fake, char *names)
{
	fake->settings.event.name = names;
	return fake_kernel_open(fake);
}

static struct fake_event *find(struct fake_kernel *fake, uint32_t type, uint64_t config, int cpu,
			       uint32_t dump_size)
{
	for (unsigned int i = 0; i < fake->events->len; i++) {
		struct fake_event *event = fake->events->pdata[i];

		if (event->output && !event->attr.mmap && event->cpu == cpu &&
		    event->attr.type == type && event->attr.config == config &&
		    event->attr.sample_stack_user == dump_size)
			return event;
	}
	return NULL;
}

static struct fake_event *tracepoint(struct fake_kernel *fake, enum tracepoint_id id)
{
	return find(fake, PERF_TYPE_TRACEPOINT, id, 0, 0);
}

static struct fake_event *cpu_clock(struct fake_kernel *fake, uint32_t dump_size)
{
	return find(fake, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0, dump_size);
}

/* The tracepoint adds 500 of its own. */
static void fire(struct fake_event *event, pid_t pid, uint64_t time, uint32_t flags)
{
	uint64_t raw = PAIR(4, event->attr.config | flags << 16);

	if (event->attr.sample_stack_user) /* no chain, registers or stack: a kernel thread */
		fake_ring_write(event->output->ring,
				FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0x1000, PAIR(pid, pid), time,
					    500, 0, raw, 0, 0));
	else
		fake_ring_write(event->output->ring, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0x1000,
								 PAIR(pid, pid), time, 500, raw));
}

/* Checks a word for each record: its event, then "=WEIGHT@TIME" or "-LOST". */
static void expect(struct fake_kernel *fake, const char *words)
{
	g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct record));
	g_autoptr(GString) text = g_string_new("");

	sampler_drain(fake->sampler, 1000, fake_ring_collect, records);
	sampler_count_losses(fake->sampler, fake_ring_collect, records);
	for (unsigned int i = 0; i < records->len; i++) {
		const struct record *record = &g_array_index(records, struct record, i);

		if (record->kind == RECORD_SAMPLE)
			g_string_append_printf(text, "%u=%d@%d ", record->event,
					       (int)record->sample.weight, (int)record->time);
		else
			g_string_append_printf(text, "%u-%d ", record->event, (int)record->count);
	}
	assert_string_equal(g_strchomp(text->str), words);
}

TEST(tracepoints_share_a_ring_and_count_once)
{
	struct fake_kernel *fake = with_tracepoints(state);
	const struct sampling *sampling = open_events(fake, "io:read,cpu-clock,io:write");

	assert_int_equal(sampling->event_count, 3);
	assert_true(sampling->events[0].period == 1 && sampling->events[1].frequency == 997);
	assert_int_equal(sampling->events[2].decoder, DECODER_TRACEPOINT);
	assert_ptr_equal(tracepoint(fake, READ)->output, tracepoint(fake, WRITE)->output);
	assert_ptr_not_equal(tracepoint(fake, READ)->output, cpu_clock(fake, 0)->output);

	fire(tracepoint(fake, WRITE), 5, 1, 0);
	fire(tracepoint(fake, READ), 5, 3, 0);
	fake_ring_write(cpu_clock(fake, 0)->output->ring,
			FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 0x1000, PAIR(5, 5), 2,
				    cpu_clock(fake, 0)->attr.sample_period));
	expect(fake, "2=1@1 1=1003009@2 0=1@3");
}

TEST(a_given_period_holds_for_tracepoints_too)
{
	struct fake_kernel *fake = with_tracepoints(state);

	fake->settings.event.period = 10;
	assert_int_equal(open_events(fake, "io:read")->events->period, 1);
	fake->settings.event.rate_given = true;
	assert_int_equal(open_events(fake, "io:read")->events->period, 10);
	assert_false(tracepoint(fake, READ)->attr.sample_type & PERF_SAMPLE_PERIOD);
}

TEST(ktop_hides_its_own_doings_but_not_interrupts_or_the_scheduler)
{
	struct fake_kernel *fake = with_tracepoints(state);

	open_events(fake, "io:write,sched:switch");
	fire(tracepoint(fake, WRITE), getpid(), 1, 0);
	fire(tracepoint(fake, WRITE), getpid(), 2, IN_HARDIRQ);
	fire(tracepoint(fake, SWITCH), getpid(), 3, 0);
	expect(fake, "0=1@2 1=1@3");
}

static void overflow(struct fake_kernel *fake)
{
	tracepoint(fake, READ)->lost += 2;
	tracepoint(fake, WRITE)->lost += 3;
	fake_ring_write(tracepoint(fake, READ)->output->ring,
			FAKE_RECORD(PERF_RECORD_LOST, 0, 1, 5, PAIR(5, 5), 1));
}

TEST(losses_go_by_event_where_the_kernel_tells)
{
	struct fake_kernel *fake = with_tracepoints(state);

	fake->settings.event.ring_size = getpagesize();
	open_events(fake, "io:read,io:write");
	for (int i = 0; i < 2; i++) {
		overflow(fake);
		expect(fake, "0-2 1-3");
		expect(fake, "");
	}
	fake->version = LINUX(5, 15);
	fake_kernel_open(fake);
	overflow(fake);
	expect(fake, "65535-5");
}

TEST(filters_reach_the_events_that_they_are_for)
{
	struct fake_kernel *fake = with_tracepoints(state);
	g_autoptr(GArray) filters = g_array_new(false, false, sizeof(struct event_filter));
	const struct event_filter given[] = { { 0, 0, 0, "a" },
					      { 0, 7, 0, "b" },
					      { 0, 0, 1, "c" } };

	fake->settings.event.filters = g_array_append_vals(filters, given, G_N_ELEMENTS(given));
	assert_string_equal(open_events(fake, "io:read,cs,io:write,ktop_7:handle")->events[3].name,
			    "probe:handle");
	assert_string_equal(tracepoint(fake, READ)->filter, "(a) && (b)");
	assert_string_equal(tracepoint(fake, WRITE)->filter, "a");
	assert_string_equal(tracepoint(fake, PROBE)->filter, "(a) && (c)");

	fake->settings.event.name = "io:read,cs";
	fake_kernel_refuses(fake, "--filter 'c' is for no event");
	g_array_index(filters, struct event_filter, 2) =
		(struct event_filter){ .text = "nonsense" };
	fake_kernel_refuses(fake, "for io:read, whose fields are comm, path, common_pid;");
}

static int refuse_writes(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->attr.config == WRITE ? EPERM : 0;
}

TEST(only_a_wildcard_may_lose_an_event)
{
	struct fake_kernel *fake = with_tracepoints(state);

	fake->quirk = refuse_writes;
	assert_string_equal(open_events(fake, "io:*,cs")->events[1].name, "context-switches");
	assert_non_null(strstr(fake->log->str, "!left out 1 of a wildcard's 2 events"));
	fake->settings.event.name = "io:read,io:write";
	fake_kernel_refuses(fake, "cannot sample io:write: tracepoints need root");
	fake->has_pmu = false;
	fake->settings.event.name = "cycles,cs";
	fake_kernel_refuses(fake, "cannot sample cycles");
}

TEST(an_exact_event_changes_level_at_an_instant)
{
	struct fake_kernel *fake = with_tracepoints(state);
	struct fake_event *small, *large;

	fake->settings.stacks.enabled = true;
	fake->settings.stacks.method = STACKS_DWARF;
	open_events(fake, "io:read,cpu-clock");
	small = find(fake, PERF_TYPE_TRACEPOINT, READ, 0, 8192);
	large = find(fake, PERF_TYPE_TRACEPOINT, READ, 0, 32768);
	sampler_start(fake->sampler);
	sampler_prepare_level(fake->sampler, 1);
	assert_true(small->enabled && large->enabled && !cpu_clock(fake, 32768)->enabled);
	for (uint64_t time = 9; time <= 10; time++) {
		fire(small, 5, time, 0);
		fire(large, 5, time, 0);
	}
	sampler_set_level(fake->sampler, 1, 10);
	assert_true(!small->enabled && large->enabled && cpu_clock(fake, 32768)->enabled);
	assert_int_equal(large->attr.sample_period, 1);
	assert_int_equal(sampler_dump_levels(fake->sampler)->levels[1].frequency, 249);
	expect(fake, "0=1@9 0=1@10");
}

TEST(a_breakpoint_keeps_its_one_register_on_every_level)
{
	struct fake_kernel *fake = *state;

	fake->settings.stacks.enabled = true;
	fake->settings.stacks.method = STACKS_DWARF;
	open_events(fake, "mem:0x1000:w,cpu-clock");
	sampler_start(fake->sampler);
	sampler_set_level(fake->sampler, 2, 10);
	assert_true(find(fake, PERF_TYPE_BREAKPOINT, 0, 0, 8192)->enabled);
	assert_null(find(fake, PERF_TYPE_BREAKPOINT, 0, 0, 32768));
	assert_true(cpu_clock(fake, DUMP_SIZE_LIMIT)->enabled);
}

TEST(later_stacks_reach_every_event_of_a_task)
{
	struct fake_kernel *fake = with_tracepoints(state);
	g_autoptr(GArray) filters = g_array_new(false, false, sizeof(struct event_filter));
	struct fake_event *deep;

	fake->settings.event.filters =
		g_array_append_vals(filters, &(struct event_filter){ .text = "a" }, 1);
	fake->settings.output.batch = false;
	fake->settings.stacks.method = STACKS_DWARF;
	fake->settings.target.command = (char *[]){ "ls", NULL };
	fake->command = 50;
	open_events(fake, "cpu-clock,io:read,io:write");
	assert_true(sampler_add_stacks(fake->sampler, NULL));
	sampler_switch_to_stacks(fake->sampler, 10);
	deep = find(fake, PERF_TYPE_TRACEPOINT, WRITE, 0, 8192);
	assert_true(deep->enabled && !tracepoint(fake, WRITE)->enabled);
	assert_string_equal(deep->filter, "a");
	assert_true(cpu_clock(fake, 8192)->enabled && !cpu_clock(fake, 0)->enabled);
}

static int refuse_branches(struct fake_kernel *fake G_GNUC_UNUSED, const struct fake_event *event)
{
	return event->attr.branch_sample_type ? EOPNOTSUPP : 0;
}

TEST(branches_need_the_hardware)
{
	struct fake_kernel *fake = *state;

	fake->settings.event.branches = "u";
	assert_int_equal(open_events(fake, NULL)->events->decoder, DECODER_BRANCHES);
	assert_int_equal(fake_kernel_sampling(fake, -1, 0)->attr.branch_sample_type,
			 PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
	fake->settings.event.branches = "any_call,cond";
	assert_int_equal(open_events(fake, "cs,cycles")->events->decoder, DECODER_NONE);
	assert_int_equal(find(fake, PERF_TYPE_HARDWARE, 0, 0, 0)->attr.branch_sample_type,
			 PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_COND);
	fake->settings.event.name = "cs";
	fake_kernel_refuses(fake, "no hardware event");

	fake->settings.event.name = NULL;
	fake->settings.stacks.enabled = true;
	fake->settings.stacks.method = STACKS_LBR;
	fake_kernel_refuses(fake, "take the branch records");
	fake->settings.event.branches = NULL;
	assert_int_equal(fake_kernel_open(fake)->events->decoder, DECODER_NONE);
	assert_true(fake_kernel_sampling(fake, -1, 0)->attr.branch_sample_type &
		    PERF_SAMPLE_BRANCH_CALL_STACK);
	fake->quirk = refuse_branches;
	fake_kernel_refuses(fake, "--call-graph=dwarf");
	fake->settings.stacks.enabled = false;
	fake->settings.event.branches = "any";
	fake_kernel_refuses(fake, "--batch");
}

static void add_core_pmu(struct fake_kernel *fake, const char *name, const char *type,
			 const char *cpus)
{
	const char *const files[][2] = { { "type", type },
					 { "cpus", cpus },
					 { "format/event", "config:0-7\n" },
					 { "events/mem-loads", "event=0xcd\n" } };

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_build_filename(PMUS, name, files[i][0], NULL);

		fake_kernel_put_file(fake, path, files[i][1]);
	}
}

TEST(each_kind_of_core_samples_its_own_loads)
{
	struct fake_kernel *fake = *state;
	const struct perf_event_attr *attr;

	fake->settings.event.memory = true;
	fake_kernel_refuses(fake, "-e page-faults --mem");
	add_core_pmu(fake, "cpu_core", "4\n", "0\n");
	add_core_pmu(fake, "cpu_atom", "10\n", "1\n");
	assert_int_equal(fake_kernel_open(fake)->event_count, 2);
	assert_true(find(fake, 4, 0xcd, 0, 0) && !find(fake, 4, 0xcd, 1, 0));
	assert_null(find(fake, 10, 0xcd, 0, 0));
	attr = &find(fake, 10, 0xcd, 1, 0)->attr;
	assert_true(attr->precise_ip && attr->sample_type & PERF_SAMPLE_ADDR &&
		    attr->sample_type & PERF_SAMPLE_DATA_SRC);
	assert_true(fake_kernel_tracking(fake, -1, 0)->attr.mmap_data);

	fake->settings.event.memory = false;
	open_events(fake, "r3c");
	assert_true(find(fake, 4, 0x3c, 0, 0) && find(fake, 10, 0x3c, 1, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(tracepoints_share_a_ring_and_count_once),
		ON_FAKE_KERNEL(a_given_period_holds_for_tracepoints_too),
		ON_FAKE_KERNEL(ktop_hides_its_own_doings_but_not_interrupts_or_the_scheduler),
		ON_FAKE_KERNEL(losses_go_by_event_where_the_kernel_tells),
		ON_FAKE_KERNEL(filters_reach_the_events_that_they_are_for),
		ON_FAKE_KERNEL(only_a_wildcard_may_lose_an_event),
		ON_FAKE_KERNEL(an_exact_event_changes_level_at_an_instant),
		ON_FAKE_KERNEL(a_breakpoint_keeps_its_one_register_on_every_level),
		ON_FAKE_KERNEL(later_stacks_reach_every_event_of_a_task),
		ON_FAKE_KERNEL(branches_need_the_hardware),
		ON_FAKE_KERNEL(each_kind_of_core_samples_its_own_loads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
