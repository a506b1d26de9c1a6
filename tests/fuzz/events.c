/* The text of -e, on a made-up sysfs and tracefs. */
#include "mmap_ring/events/parse_events.h"
#include "mmap_ring/sampled_event.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/unit/support/fake_sysfs.h"

#define TRACEFS "sys/kernel/tracing/"

static const char *const tracefs_files[][2] = {
	{ TRACEFS "available_events", "sched:sched_switch\nsched:sched_waking\nkmem:kmalloc\n" },
	{ TRACEFS "events/sched/sched_switch/format", "name: sched_switch\nID: 1\nformat:\n" },
	{ TRACEFS "events/sched/sched_waking/format", "name: sched_waking\nID: 2\nformat:\n" },
	{ TRACEFS "events/kmem/kmalloc/format", "name: kmalloc\nID: 3\nformat:\n" },
};

static void put_files(const char *const files[][2], size_t count)
{
	for (size_t i = 0; i < count; i++)
		g_free(fuzz_put_file(files[i][0], files[i][1], strlen(files[i][1])));
}

void fuzz_one(const uint8_t *data, size_t size)
{
	static struct kernel kernel;
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GError) error = NULL;
	struct event_list *list;

	if (!kernel.root) {
		put_files(pmu_files, G_N_ELEMENTS(pmu_files));
		put_files(tracefs_files, G_N_ELEMENTS(tracefs_files));
		kernel.root = fuzz_folder();
	}

	list = event_list_parse(text, &kernel, &error);
	g_assert(!list != !error);
	if (!list)
		return;
	g_assert(list->count >= 1 && list->count <= EVENTS_MAX);
	for (const struct event *event = list->events; event < list->events + list->count;
	     event++) {
		g_assert(event->offset <= strlen(text) && !(event->period && event->frequency));
		fuzz_touch_text(event->name);
		fuzz_touch_text(event->modifiers);
		event_describe(event, &(struct perf_event_attr){});
	}
	event_list_free(list);
}
