/* The text of -e, on a made-up sysfs and tracefs. */
#include "mmap_ring/events/event_list.h"
#include "mmap_ring/sampled_event.h"
#include "tests/fuzz/support/fuzz.h"

#define PMUS "sys/bus/event_source/devices/"
#define TRACEFS "sys/kernel/tracing/"

static const char *const files[][2] = {
	{ PMUS "big/type", "4\n" },
	{ PMUS "big/cpus", "0-1,4\n" },
	{ PMUS "big/format/event", "config:0-7,32-35\n" },
	{ PMUS "big/format/umask", "config:8-15\n" },
	{ PMUS "big/format/edge", "config:18\n" },
	{ PMUS "big/format/far", "config2:4-7,60-63\n" },
	{ PMUS "big/events/mem-loads", "event=0xcd,umask=0x1\n" },
	{ PMUS "big/events/open", "event=0x11,umask=?\n" },
	{ PMUS "little/type", "8\n" },
	{ PMUS "little/cpus", "2-3\n" },
	{ PMUS "little/format/event", "config:0-63\n" },
	{ PMUS "little/events/mem-loads", "event=0xd0\n" },
	{ TRACEFS "available_events", "sched:sched_switch\nsched:sched_waking\nkmem:kmalloc\n" },
	{ TRACEFS "events/sched/sched_switch/format", "name: sched_switch\nID: 1\nformat:\n" },
	{ TRACEFS "events/sched/sched_waking/format", "name: sched_waking\nID: 2\nformat:\n" },
	{ TRACEFS "events/kmem/kmalloc/format", "name: kmalloc\nID: 3\nformat:\n" },
};

void fuzz_one(const uint8_t *data, size_t size)
{
	static struct kernel kernel;
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GError) error = NULL;
	struct event_list *list;

	for (size_t i = 0; !kernel.root && i < G_N_ELEMENTS(files); i++)
		g_free(fuzz_put_file(files[i][0], files[i][1], strlen(files[i][1])));
	kernel.root = fuzz_folder();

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
