#include "live/collect/lost_samples.h"

/* Each slice goes through all that wait, so past this those of one event are joined. */
#define WAITING_MAX 64

void lost_samples_add(struct lost_samples *lost, struct open_slice *draft, uint64_t end)
{
	struct trace_event traced = { .time = MAX(MIN(lost->to, end), draft->slice->start),
				      .count = lost->count,
				      .event = lost->event,
				      .kind = TRACE_EVENT_LOST };

	if (lost->to > end && lost->from >= end)
		return;
	if (lost->to > end)
		traced.count = (unsigned __int128)lost->count * (end - lost->from) /
			       (lost->to - lost->from);
	lost->count -= traced.count;
	lost->from = MIN(lost->to, end);
	if (!traced.count)
		return;
	slice_counts(draft->slice, lost->event)->lost += traced.count;
	if (draft->slice->log)
		open_slice_log(draft, NULL, traced);
}

void lost_samples_keep(GArray *waiting, const struct lost_samples *lost)
{
	for (unsigned int i = WAITING_MAX; i < waiting->len; i++) {
		struct lost_samples *like = &g_array_index(waiting, struct lost_samples, i);

		if (like->event == lost->event) {
			*like = (struct lost_samples){ like->count + lost->count,
						       MIN(like->from, lost->from),
						       MAX(like->to, lost->to), like->event };
			return;
		}
	}
	g_array_append_vals(waiting, lost, 1);
}

void lost_samples_add_waiting(GArray *waiting, struct open_slice *draft, uint64_t end)
{
	for (unsigned int i = waiting->len; i--;) {
		struct lost_samples *lost = &g_array_index(waiting, struct lost_samples, i);

		lost_samples_add(lost, draft, end);
		if (!lost->count)
			g_array_remove_index_fast(waiting, i);
	}
}
