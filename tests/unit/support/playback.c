#include "tests/unit/support/playback.h"

#include <inttypes.h>

int playback_set_up(void **state)
{
	struct playback *playback = g_new0(struct playback, 1);

	playback->settings = (struct settings){
		.stacks = { .enabled = true, .method = STACKS_FP, .max_frames = 1200 },
		.time = { .refresh = NSEC_PER_SEC, .history_size = 64 << 20 },
		.output.batch = true,
	};
	playback->time = NSEC_PER_SEC;
	mailbox_init(&playback->mailbox, NULL);
	playback->requests = requests_new(&playback->settings, &playback->settings.stacks, 0,
					  &playback->mailbox, &playback->mailbox);
	playback->collector = collector_new(&playback->settings, &playback->settings.stacks,
					    playback->requests, playback->time, true);
	playback->history = history_new(&playback->settings);
	*state = playback;
	return 0;
}

int playback_tear_down(void **state)
{
	struct playback *playback = *state;

	history_free(playback->history);
	collector_free(playback->collector);
	requests_destroy(playback->requests);
	mailbox_clear(&playback->mailbox, (GDestroyNotify)proc_reading_free);
	g_free(playback);
	return 0;
}

void playback_record(struct playback *playback, struct record record)
{
	record.time = playback->collector->pipeline.now = ++playback->time;
	collector_handle(playback->collector, &record);
}

static void give_symbols(struct module *module)
{
	struct symtab_builder *draft = symtab_builder_new();

	for (unsigned int i = 0; i < PLAYBACK_FUNCTIONS; i++) {
		g_autofree char *name = g_strdup_printf("%s_%u", module->name, i);

		symtab_builder_add(draft, i * PLAYBACK_FUNCTION_SIZE, PLAYBACK_FUNCTION_SIZE, name,
				   strlen(name), 0);
	}
	module->image = image_new(NULL);
	module->state = MODULE_LOADED;
	image_publish_no_unwind_table(module->image);
	image_publish_symtab(module->image, symtab_finish(draft));
}

void playback_exec(struct playback *playback, int32_t pid, const char *name)
{
	g_autofree char *path = g_strconcat("/nowhere/", name, NULL);
	struct record record = {
		.kind = RECORD_COMM, .pid = pid, .tid = pid, .comm = { name, true }
	};
	struct mapping mapping;

	playback_record(playback, record);
	record.kind = RECORD_MMAP;
	record.mmap = (struct mmap_record){
		.start = PLAYBACK_BASE,
		.length = PLAYBACK_FUNCTIONS * PLAYBACK_FUNCTION_SIZE,
		.path = path,
		.build_id = (const uint8_t *)name,
		.build_id_size = strlen(name),
	};
	playback_record(playback, record);
	address_space_find(tasks_find_process(&playback->collector->tasks, pid)->space,
			   PLAYBACK_BASE, &mapping);
	if (!mapping.module->image)
		give_symbols(mapping.module);
}

void playback_fork(struct playback *playback, int32_t pid, int32_t tid, int32_t parent)
{
	playback_record(playback, (struct record){ .kind = RECORD_FORK,
						   .pid = pid,
						   .tid = tid,
						   .fork = { parent, parent } });
}

void playback_sample(struct playback *playback, int32_t pid, int32_t tid, uint64_t weight,
		     const uint32_t *functions, uint32_t depth)
{
	g_autofree uint64_t *chain = g_new0(uint64_t, depth + 1);
	struct record record = { .kind = RECORD_SAMPLE, .pid = pid, .tid = tid };

	for (uint32_t i = 0; i < depth; i++)
		chain[i] = PLAYBACK_BASE + functions[i] * PLAYBACK_FUNCTION_SIZE + 8;
	record.sample = (struct sample_record){
		.ip = chain[0],
		.weight = weight,
		.ticks = 1,
		.user_chain = { chain, depth },
	};
	playback_record(playback, record);
}

void playback_seal(struct playback *playback, bool overdue)
{
	struct slice *slice;

	playback->time = collector_slice_end(playback->collector);
	collector_close_slice(playback->collector, playback->time);
	pipeline_retry(&playback->collector->pipeline, NULL);
	while ((slice = collector_take_slice(playback->collector, overdue ? UINT64_MAX : 0))) {
		slice->wall_time = PLAYBACK_WALL_TIME + (int64_t)(slice->end / NSEC_PER_USEC);
		history_add(playback->history, slice);
	}
}

struct query playback_query(void)
{
	return (struct query){
		.to = UINT64_MAX,
		.sort = { { SORT_COMM, SORT_SYMBOL }, .count = 2 },
		.children = true,
	};
}

char *playback_rows(struct playback *playback, const struct query *query)
{
	struct table *table = query_table(playback->history, query);
	GString *text = g_string_new(NULL);

	for (const struct row *row = table->rows; row && row < table->rows + table->count; row++)
		g_string_append_printf(text, "%s%s %s %" PRIu64 " %" PRIu64, text->len ? ", " : "",
				       row->values[SORT_COMM], row->values[SORT_SYMBOL], row->self,
				       row->children);
	table_free(table);
	return g_string_free(text, false);
}
