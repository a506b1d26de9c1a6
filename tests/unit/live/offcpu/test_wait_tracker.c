/* Waits, on made-up switches and wake-ups. */
#include "live/events/event_decoders.h"
#include "live/offcpu/wait_tracker.h"
#include "live/query/timeline.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PID PLAYBACK_PID

static const struct sampled_event off_cpu = { .name = "off-cpu",
					      .weighs_time = true,
					      .decoder = DECODER_WAITS };
static const struct sampling sampling = { .events = &off_cpu, .event_count = 1, .cpu_wide = true };

static void tell(struct playback *playback, uint64_t milliseconds, struct record record)
{
	record.pid = record.tid = PID;
	record.time = playback->collector->pipeline.now =
		NSEC_PER_SEC + milliseconds * NSEC_PER_MSEC;
	assert_null(collector_filter(playback->collector, &record));
}

/* Of one second, for a thread that is asleep at its start and is woken after 400 ms. */
static uint64_t milliseconds_runnable(struct playback *playback, bool switches_are_told)
{
	struct event_decoders *decoders =
		event_decoders_open(&off_cpu, 1, &playback->settings, NULL);
	struct query query = { .to = UINT64_MAX, .filter.show_idle = true };
	const uint64_t chain[] = { PLAYBACK_BASE };
	const int32_t woken = PID;
	uint64_t runnable = 0;
	struct wait_tracker *waits;
	struct timeline *timeline;
	struct table *table;

	playback->history->decoders = decoders;
	event_decoders_attach(decoders, &playback->collector->pipeline);
	waits = waits_attach(playback->collector, NULL, &sampling);
	playback_exec(playback, PID, "p");
	if (switches_are_told)
		tell(playback, 1, (struct record){ .kind = RECORD_SWITCH, .switched.out = true });
	else
		waits_add_blocked(waits,
				  &(struct record){ .time = playback->time,
						    .pid = PID,
						    .tid = PID,
						    .sample = { .mode = SAMPLE_KERNEL,
								.user_chain = { chain, 1 } } });
	tell(playback, 400,
	     (struct record){
		     .event = EVENT_WAKINGS,
		     .sample = { .raw = (const uint8_t *)&woken, .raw_size = sizeof(woken) } });
	playback_seal(playback, true);

	sort_order_add_payload_key(&query.sort, SORT_PAYLOAD, "state");
	table = query_table(playback->history, &query);
	assert_in_range(table->totals.weight / NSEC_PER_MSEC, 999, 1000);
	timeline = timeline_new(playback->history, 0);
	assert_float_equal(g_array_index(timeline->points, struct timeline_point, 0).load,
			   table->totals.weight, 1000);
	timeline_free(timeline);
	for (size_t i = 0; i < table->count; i++)
		if (!strcmp(table->rows[i].values[SORT_PAYLOAD], "runnable"))
			runnable += table->rows[i].self / NSEC_PER_MSEC;
	table_free(table);
	event_decoders_close(decoders);
	return runnable;
}

TEST(a_woken_thread_queues_until_it_runs)
{
	assert_int_equal(milliseconds_runnable(*state, true), 600);
}

TEST(a_thread_whose_switches_are_hidden_never_queues)
{
	assert_int_equal(milliseconds_runnable(*state, false), 0);
}

TEST(a_loss_has_every_thread_looked_up_again)
{
	struct playback *playback = *state;
	struct wait_tracker *waits = waits_attach(playback->collector, NULL, &sampling);
	g_autoptr(GArray) questions = NULL;

	playback_exec(playback, PID, "p");
	tell(playback, 1, (struct record){ .kind = RECORD_SWITCH });
	tell(playback, 2,
	     (struct record){ .kind = RECORD_LOST_SAMPLES, .event = EVENT_SWITCHES, .count = 2 });
	collector_filter(playback->collector,
			 &(struct record){ RECORD_FORK, playback->collector->pipeline.now, PID,
					   PID + 1, .fork = { PID, PID } });
	questions = waits_take_wanted(waits);
	assert_int_equal(questions->len, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(a_loss_has_every_thread_looked_up_again),
		PLAYBACK_TEST(a_woken_thread_queues_until_it_runs),
		PLAYBACK_TEST(a_thread_whose_switches_are_hidden_never_queues),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
