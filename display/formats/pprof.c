/* --format=pprof: one gzipped profile of all events. live/codec/pprof_builder.h does the work. */
#include "display/formats/format.h"
#include "live/codec/gzip.h"
#include "live/codec/pprof_builder.h"

static void *pprof_begin(const struct format *format G_GNUC_UNUSED, const struct event_info *info,
			 const struct query *query)
{
	struct pprof_builder *builder = pprof_builder_new(info - info->index, PPROF_SUMMED, query);

	call_tree_widen(pprof_builder_tree(builder), info->run->settings);
	return builder;
}

static int64_t pprof_add(void *builder, struct history *history, uint64_t from, uint64_t to)
{
	return pprof_builder_add(builder, history, from, to);
}

static double pprof_print(GString *out, void *builder, const struct stack_report *report)
{
	g_autoptr(GBytes) plain = NULL;
	g_autoptr(GBytes) file = NULL;

	pprof_builder_name_filter(builder, g_strdup(report->filter));
	plain = pprof_builder_take(builder);
	file = gzip_pack(plain);
	g_string_append_len(out, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
	return pprof_builder_shortened(builder);
}

static void pprof_free(void *builder)
{
	pprof_builder_free(builder);
}

const struct format pprof_format = {
	.whole_run =
		&(const struct whole_run_ops){ pprof_begin, pprof_add, pprof_print, pprof_free },
};
