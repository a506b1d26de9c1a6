#include "live/codec/pprof_write_comments.h"

#include "live/codec/pprof_keywords.h"

void comments_put_run(struct encoder *encoder, const struct event_info *info,
		      const struct symbol_settings *symbols, bool idle)
{
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_RUN);

	comment_add_number(comment, "version", PPROF_VERSION);
	comment_add_text(comment, "host", info->run->host);
	comment_add_number(comment, "cpus", info->status->cpus);
	if (info->status->stacks)
		comment_add_text(comment, "stacks",
				 pprof_stack_methods[info->run->settings->stacks.method]);
	comment_add_number(comment, "dump_size", info->status->dump_size);
	comment_add_number(comment, "cpu_wide", info->run->cpu_wide);
	comment_add_number(comment, "idle", idle);
	comment_add_number(comment, "lines", symbols->source);
	comment_add_number(comment, "inline", symbols->inline_frames);
	encoder_add_comment(encoder, comment->str);
}

void comments_put_event(struct encoder *encoder, const struct schema *schema, unsigned int event,
			const struct event_parts *parts)
{
	const struct event_info *info = &schema->info[event];
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_EVENT);
	g_autofree char *keys = g_strjoinv(",", (char **)schema->keys);

	comment_add_text(comment, "name", info->name);
	comment_add_number(comment, "samples", schema->columns[event].samples);
	comment_add_number(comment, "weight", schema->columns[event].weight);
	comment_add_number(comment, "weighs_time", info->weighs_time);
	comment_add_number(comment, "measured", schema_is_measured(schema, event));
	comment_add_number(comment, "generic", info->generic);
	comment_add_number(comment, "from_wildcard", info->from_wildcard);
	comment_add_number(comment, "lower_bound", info->lower_bound);
	comment_add_number(comment, "has_waits", info->has_waits);
	comment_add_number(comment, "is_sum", info->is_sum);
	comment_add_number(comment, "first", info->is_sum ? parts->first : 0);
	comment_add_number(comment, "second", info->is_sum ? parts->second : 0);
	comment_add_number(comment, "frequency", info->frequency);
	comment_add_number(comment, "period", info->period);
	if (info->unit)
		comment_add_text(comment, "unit", info->unit);
	if (schema->info->has_waits || (info->own_keys && *info->own_keys))
		comment_add_text(comment, "keys", keys);
	encoder_add_comment(encoder, comment->str);
}

static void describe_losses(GString *comment, const struct event_counts *counts)
{
	comment_add_number(comment, "lost", counts->lost);
	comment_add_number(comment, "throttled", counts->throttled);
	comment_add_number(comment, "thinned", counts->thinned);
	comment_add_number(comment, "idle", counts->idle);
	comment_add_number(comment, "unwatched", counts->unwatched);
	comment_add_number(comment, "estimated", counts->unwatched > 0); /* for people */
}

void comments_put_slice(struct encoder *encoder, const struct slice *slice, int64_t time,
			uint64_t origin, bool flat)
{
	g_autoptr(GString) comment = g_string_new(PPROF_COMMENT_SLICE);

	comment_add_number(comment, "time", time);
	comment_add_number(comment, "start", slice->start - origin);
	comment_add_number(comment, "length", slice_span(slice));
	comment_add_number(comment, "wall", MAX(slice->wall_time, 0));
	comment_add_number(comment, "busy", slice->usage.busy);
	comment_add_number(comment, "all", slice->usage.all);
	comment_add_number(comment, "own", slice->usage.own);
	describe_losses(comment, &slice->unattributed);
	comment_add_number(comment, "lost_tracking", slice->lost_tracking);
	comment_add_number(comment, "exits", slice->exits);
	comment_add_number(comment, "flat", flat);
	encoder_add_comment(encoder, comment->str);
	for (size_t event = 0; event < slice->events->len; event++) {
		const struct event_counts *counts =
			&g_array_index(slice->events, struct event_counts, event);

		if (!counts->lost && !counts->throttled && !counts->thinned && !counts->idle &&
		    !counts->unwatched)
			continue;
		comment_add_number(g_string_assign(comment, PPROF_COMMENT_LOSS), "event", event);
		describe_losses(comment, counts);
		encoder_add_comment(encoder, comment->str);
	}
}
