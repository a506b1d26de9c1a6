/* The syntax of -e and the inventory of --list, on a made-up sysfs and tracefs. */
#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "mmap_ring/events/available_events.h"
#include "mmap_ring/events/parse_events.h"
#include "tests/unit/support/fake_kernel.h"
#include "tests/unit/support/fake_sysfs.h"
#include "tests/unit/support/unit.h"

#define TRACEFS "/sys/kernel/tracing/"

enum {
	BIG = 4,
	LITTLE = 8,
	MSR = 9,
	UNCORE = 12
};

/* The id of each is its place here. */
static const char *const tracepoints[] = {
	"sched:sched_process_fork",
	"sched:sched_switch",
	"sched:sched_wakeup",
	"sched:sched_waking",
	"kmem:kmalloc",
	"irq_vectors:irq_work_exit",
	"probe:up",
	"probe:Read",
	"probe:READ",
	"syscalls:sys_enter_read",
	"syscalls:sys_exit_read",
	NULL,
};

enum {
	SELF_RAISING = 5,
	FIRST_SYSCALL = 9
};

static void put_tracepoints(struct fake_kernel *fake, const char *const *names)
{
	g_autofree char *all = g_strjoinv("\n", (char **)names);

	fake_kernel_put_file(fake, TRACEFS "available_events", all);
	for (int i = 0; names[i]; i++) {
		g_autofree char *path = g_strdup_printf(TRACEFS "events/%s/format", names[i]);
		g_autofree char *format = g_strdup_printf("name: any\nID: %d\nformat:\n", i);

		fake_kernel_put_file(fake, g_strdelimit(path, ":", '/'), format);
	}
}

static struct fake_kernel *furnish(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pmu_files); i++)
		fake_kernel_put_file(*state, pmu_files[i][0], pmu_files[i][1]);
	put_tracepoints(*state, tracepoints);
	return *state;
}

static struct event_list *parse(const struct fake_kernel *fake, const char *text)
{
	g_autoptr(GError) error = NULL;
	struct event_list *list = event_list_parse(text, &fake->kernel, &error);

	assert_string_equal(error ? error->message : "", "");
	return list;
}

static void assert_refused(const struct fake_kernel *fake, const char *text, const char *words)
{
	g_autoptr(GError) error = NULL;

	assert_null(event_list_parse(text, &fake->kernel, &error));
	assert_int_equal(error->domain, G_OPTION_ERROR);
	if (!strstr(error->message, words))
		fail_msg("%s: %s", text, error->message);
}

TEST(each_form_gives_its_configs)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t configs[3];
	} cases[] = {
		{ "CPU-Cycles", PERF_TYPE_HARDWARE, { 0 } },
		{ "branch-misses", PERF_TYPE_HARDWARE, { 5 } },
		{ "page_faults", PERF_TYPE_SOFTWARE, { 2 } },
		{ "branch-load-misses", PERF_TYPE_HW_CACHE, { 0x10005 } },
		{ "l1d-write-miss", PERF_TYPE_HW_CACHE, { 0x10100 } },
		{ "LLC-prefetches", PERF_TYPE_HW_CACHE, { 0x202 } },
		{ "dTLB-misses", PERF_TYPE_HW_CACHE, { 0x10003 } },
		{ "r1A8:u", PERF_TYPE_RAW, { 0x1a8 } },
		{ "big/event=0x1c3,umask=2,edge/", BIG, { 0x1000402c3 } },
		{ "big/far=0xab/", BIG, { 0, 0, 0xa0000000000000b0 } },
		{ "big/config=5,config1=6,config2=7/", BIG, { 5, 6, 7 } },
		{ "big/r1a8/", BIG, { 0x1a8 } },
		{ "BIG/Mem-Loads/", BIG, { 0x1cd, 3 } },
		{ "big/ldlat=28,mem-loads/", BIG, { 0x1cd, 28 } },
		{ "big/event=slots/", BIG, { 0x400 } },
		{ "big/open,umask=2/", BIG, { 0x211 } },
		{ "little/instructions/", PERF_TYPE_HARDWARE, { 1 } },
		{ "slots:u", BIG, { 0x400 } },
		{ "msr/event=0xffffffffffffffff/", MSR, { UINT64_MAX } },
		{ "mem:0x1000", PERF_TYPE_BREAKPOINT, { 0, 0x1000, 4 } },
		{ "mem:4096/2:w:u", PERF_TYPE_BREAKPOINT, { 0, 0x1000, 2 } },
		{ "mem:0x1000:x", PERF_TYPE_BREAKPOINT, { 0, 0x1000, sizeof(long) } },
		{ "KMEM:Kmalloc", PERF_TYPE_TRACEPOINT, { 4 } },
		{ "probe:up", PERF_TYPE_TRACEPOINT, { 6 } },
		{ "probe:READ", PERF_TYPE_TRACEPOINT, { 8 } },
	};
	const struct fake_kernel *fake = furnish(state);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct event_list *list = parse(fake, cases[i].text);

		assert_int_equal(list->count, 1);
		assert_int_equal(list->events->type, cases[i].type);
		assert_int_equal(list->events->config, cases[i].configs[0]);
		assert_int_equal(list->events->config1, cases[i].configs[1]);
		assert_int_equal(list->events->config2, cases[i].configs[2]);
		event_list_free(list);
	}
}

TEST(lists_are_named_as_they_could_be_typed)
{
	static const char *const cases[][2] = {
		{ "cpu-cycles:pu,cs,l1d", "cycles:pu context-switches L1-dcache-loads" },
		{ "big/event=1,umask=2/k, faults", "big/event=1,umask=2/k page-faults" },
		{ "mem:0x10/8:w,mem:0x20/4,cs", "mem:0x10/8:w mem:0x20/4 context-switches" },
		{ "{cycles:p,branches}:u,r1", "cycles:pu branches:u r1" },
		{ "big/slots,name='a,b/c'/u", "a,b/c" },
		{ "mem-loads:p,TSC", "big/mem-loads/p little/mem-loads/p tsc" },
		{ "sched:*_wak*:k", "sched:sched_wakeup:k sched:sched_waking:k" },
		{ "*:SYS_e?it*", "syscalls:sys_exit_read" },
		{ "cycles,cpu-cycles,cycles:u", "cycles cycles:u" },
		{ "kmem:*,*:kmalloc", "kmem:kmalloc" },
	};
	const struct fake_kernel *fake = furnish(state);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct event_list *list = parse(fake, cases[i][0]);
		g_autoptr(GString) names = g_string_new(NULL);

		for (unsigned int j = 0; j < list->count; j++)
			g_string_append_printf(names, " %s%s", list->events[j].name,
					       list->events[j].modifiers);
		assert_string_equal(names->str + 1, cases[i][1]);
		event_list_free(list);
	}
}

TEST(events_keep_their_own_settings)
{
	struct event_list *list =
		parse(furnish(state), "cycles/period=77/kppIG,little/event=1,freq=99/P,mem:8:rw");
	const struct event *cycles = &list->events[0], *little = &list->events[1];

	assert_true(cycles->generic && cycles->kernel && !cycles->user && !cycles->hypervisor);
	assert_true(cycles->exclude_idle && cycles->exclude_host && !cycles->exclude_guest);
	assert_int_equal(cycles->precision, 2);
	assert_int_equal(cycles->period, 77);
	assert_null(cycles->cpus);
	assert_string_equal(event_as_clock(cycles).modifiers, ":kppIG");
	assert_true(!little->generic && little->kernel && little->user && !little->period);
	assert_int_equal(little->precision, EVENT_MAX_PRECISION);
	assert_int_equal(little->frequency, 99);
	assert_int_equal(little->cpus->len, 2);
	assert_memory_equal(little->cpus->data, ((int[]){ 2, 3 }), 2 * sizeof(int));
	assert_int_equal(list->events[2].bp_type, HW_BREAKPOINT_RW);
	event_list_free(list);
}

TEST(a_spelled_out_tracepoint_keeps_its_place_for_a_filter)
{
	struct event_list *list = parse(furnish(state), "cs,sched:*_wak*,sched:sched_waking");

	assert_int_equal(list->count, 3);
	assert_true(list->events[1].from_wildcard && !list->events[2].from_wildcard);
	assert_int_equal(list->events[1].offset, strlen("cs,"));
	assert_int_equal(list->events[2].offset, strlen("cs,sched:*_wak*,"));
	assert_string_equal(list->events[2].format, "name: any\nID: 3\nformat:\n");
	event_list_free(list);
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{ "cylces:u", "did you mean 'cycles'" },
		{ "L1-dcache-lods", "did you mean 'L1-dcache-loads'" },
		{ "iTLB-stores", "unknown event" },
		{ "slost", "did you mean 'slots'" },
		{ "sched:sched_swich", "did you mean 'sched:sched_switch'" },
		{ "shced:sched_switch", "did you mean 'sched:sched_switch'" },
		{ "sched:switch", "did you mean 'sched:sched_switch'" },
		{ "kmalloc", "did you mean 'kmem:kmalloc'" },
		{ "sched", "did you mean 'sched:*'" },
		{ "none:*", "no tracepoint matches" },
		{ "probe:read", "could be probe:READ or probe:Read" },
		{ "litle/event=1/", "did you mean 'little'" },
		{ "big/umsk=1/", "did you mean 'umask'" },
		{ "big/event=0x1000/", "at most 0xfff" },
		{ "big/event=-1/", "needs a number" },
		{ "big/beyond=1/", "config3" },
		{ "big/open/", "big/open,umask=1/" },
		{ "big/slots,mem-loads/", "two events" },
		{ "big/cycles,edge/", "only name, period and freq" },
		{ "msr/cycles/", "unknown term" },
		{ "power/energy.unit/", "unknown term" },
		{ "cs/edge/", "unknown term" },
		{ "cs/period=0/", "above 0" },
		{ "cs/period=1,freq=1/", "not both" },
		{ "cs/name=/", "needs a word" },
		{ "cs/name=a/,faults/name=a/", "two different events" },
		{ "cycles:S", "modifier S" },
		{ "{cycles:pp}:pp", "bad modifiers" },
		{ "mem:main", "needs an address" },
		{ "mem:8:wx", "access" },
		{ "mem:8/0", "length" },
		{ "big/event=1", "closing slash" },
		{ "{cs,faults", "closing brace" },
		{ "cs faults", "comma" },
		{ "cs,,faults", "missing" },
		{ "", "missing" },
	};
	const struct fake_kernel *fake = furnish(state);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(fake, cases[i][0], cases[i][1]);
}

TEST(the_number_of_events_is_bounded)
{
	g_autoptr(GString) text = g_string_new("r0");

	for (int i = 1; i < EVENTS_MAX; i++)
		g_string_append_printf(text, ",r%x", i);
	event_list_free(parse(*state, text->str));
	assert_refused(*state, g_string_append(text, ",cs")->str, "more than 4096 events");
}

TEST(any_cut_of_a_list_is_taken_or_refused)
{
	static const char text[] = "{big/name='x',edge/u,mem:0x8/4:w:k}:p, l1d-miss,probe:up:u";
	const struct fake_kernel *fake = furnish(state);

	for (size_t from = 0; from < sizeof(text); from++) {
		for (size_t to = from; to < sizeof(text); to++) {
			g_autofree char *cut = g_strndup(text + from, to - from);
			g_autoptr(GError) error = NULL;
			struct event_list *list = event_list_parse(cut, &fake->kernel, &error);

			assert_true(list ? list->count && !error : !!error);
			event_list_free(list);
		}
	}
}

/* A kernel that answers as Linux does, as far as the inventory asks. */
struct judge {
	bool privileged;
	unsigned int tracepoints_opened;
};

static int judge_open(void *context, const struct perf_event_attr *attr, pid_t pid,
		      int cpu G_GNUC_UNUSED, unsigned long flags G_GNUC_UNUSED)
{
	struct judge *judge = context;

	if (!judge->privileged && (!attr->exclude_kernel || pid == -1))
		return -EACCES;
	if (attr->type == MSR || attr->type == UNCORE) {
		bool needs_cpu = attr->type == UNCORE && pid != -1;

		return attr->exclude_kernel || attr->sample_period || needs_cpu ? -EINVAL : 0;
	}
	if (attr->type == LITTLE)
		return attr->exclude_guest ? 0 : -EOPNOTSUPP;
	if (attr->type != PERF_TYPE_TRACEPOINT)
		return attr->type == PERF_TYPE_SOFTWARE ? 0 : -ENOENT;
	if ((attr->config == SELF_RAISING && attr->sample_period) ||
	    (!judge->privileged && attr->config < FIRST_SYSCALL))
		return -EPERM;
	judge->tracepoints_opened++;
	return 0;
}

static void judge_close(void *context G_GNUC_UNUSED, int fd G_GNUC_UNUSED)
{
}

static void note_offer(const struct available_event *offer, void *uses)
{
	g_hash_table_insert(uses, g_strdup(offer->name), GINT_TO_POINTER(offer->use));
}

static GHashTable *take_inventory(const struct fake_kernel *fake, struct judge *judge)
{
	struct kernel kernel = { fake->kernel.root, judge, judge_open, .close = judge_close };
	GHashTable *uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	assert_true(available_events_visit(&kernel, "", note_offer, uses, NULL));
	return uses;
}

#define assert_use(uses, name, use) \
	assert_int_equal(GPOINTER_TO_INT(g_hash_table_lookup(uses, name)), use)

TEST(the_inventory_of_root_has_what_only_counts)
{
	struct judge judge = { .privileged = true };
	g_autoptr(GHashTable) uses = take_inventory(furnish(state), &judge);

	assert_use(uses, "cycles", SUPPORT_NONE);
	assert_use(uses, "big/slots/", SUPPORT_NONE);
	assert_use(uses, "little/mem-loads/", SUPPORT_SAMPLING);
	assert_use(uses, "msr/tsc/", SUPPORT_COUNTING);
	assert_use(uses, "power/energy/", SUPPORT_COUNTING);
	assert_use(uses, "kmem:kmalloc", SUPPORT_SAMPLING);
	assert_use(uses, "irq_vectors:irq_work_exit", SUPPORT_COUNTING);
	assert_int_equal(judge.tracepoints_opened, 2);
}

TEST(the_inventory_of_a_user_leaves_out_the_kernel)
{
	struct judge judge = { .privileged = false };
	g_autoptr(GHashTable) uses = take_inventory(furnish(state), &judge);

	assert_use(uses, "cpu-clock", SUPPORT_USER_SAMPLING);
	assert_use(uses, "context-switches", SUPPORT_NEVER_FIRES);
	assert_use(uses, "msr/tsc/", SUPPORT_NONE);
	assert_use(uses, "kmem:kmalloc", SUPPORT_NONE);
	assert_use(uses, "syscalls:sys_exit_read", SUPPORT_USER_SAMPLING);
	assert_int_equal(judge.tracepoints_opened, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_FAKE_KERNEL(each_form_gives_its_configs),
		ON_FAKE_KERNEL(lists_are_named_as_they_could_be_typed),
		ON_FAKE_KERNEL(events_keep_their_own_settings),
		ON_FAKE_KERNEL(a_spelled_out_tracepoint_keeps_its_place_for_a_filter),
		ON_FAKE_KERNEL(mistakes_are_explained),
		ON_FAKE_KERNEL(the_number_of_events_is_bounded),
		ON_FAKE_KERNEL(any_cut_of_a_list_is_taken_or_refused),
		ON_FAKE_KERNEL(the_inventory_of_root_has_what_only_counts),
		ON_FAKE_KERNEL(the_inventory_of_a_user_leaves_out_the_kernel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
