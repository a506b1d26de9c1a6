#include "live/store/history.h"
#include "symbols/image.h"
#include "symbols/source/source.h"

struct source_job {
	struct job job;
	struct image *image;
	struct mailbox *display;
};

static void run(struct job *job)
{
	struct source_job *asked = (struct source_job *)job;

	source_answer_batch(asked->image->source);
	mailbox_ring(asked->display);
}

static void release(struct job *job)
{
	image_unref(((struct source_job *)job)->image);
	g_free(job);
}

static void request(struct image *image, struct loaders *loaders, struct mailbox *display)
{
	struct source_job job = { { run, release }, image, display };

	if (image && image->source && source_begin_batch(image->source)) {
		image_ref(image);
		loaders_submit(loaders, g_memdup2(&job, sizeof(job)));
	}
}

void history_request_sources(struct history *history, struct loaders *loaders,
			     struct mailbox *display)
{
	GHashTableIter iterator;
	struct legend *legend;

	history->loaders = loaders;
	history->display = display;
	if (!history->symbols.source)
		return;
	g_hash_table_iter_init(&iterator, history->legends);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&legend)) {
		legend_ask_sources(legend);
		for (uint32_t i = 0; i < legend->fill.modules; i++)
			request(legend->epoch->modules[i]->image, loaders, display);
	}
}
