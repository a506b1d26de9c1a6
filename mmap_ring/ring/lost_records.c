#include "mmap_ring/ring/lost_records.h"

#include <glib.h>

static uint64_t losses_add_record(struct losses *losses, uint64_t count)
{
	losses->recorded += count;
	return losses_set_counter(losses, losses->recorded);
}

uint64_t losses_set_counter(struct losses *losses, uint64_t total)
{
	uint64_t added = total > losses->reported ? total - losses->reported : 0;

	losses->reported += added;
	return added;
}

static void losses_throttle(struct losses *losses, uint64_t event, uint64_t time)
{
	losses->throttled_event = event;
	losses->throttled_since = time;
}

static uint64_t losses_unthrottle(struct losses *losses, uint64_t event, uint64_t time)
{
	uint64_t pause;

	if (!losses->throttled_since || event != losses->throttled_event)
		return 0;
	/* The next tick ends any throttling. If this took longer, the task was not running. */
	pause = MIN(time - losses->throttled_since, losses->tick) + losses->throttled_rest;
	losses->throttled_since = 0;
	losses->throttled_rest = pause % losses->interval;
	return pause / losses->interval;
}

bool losses_account(struct losses *losses, enum record_kind loss, enum decoded decoded,
		    struct record *record)
{
	uint64_t missing = 0;

	record->kind = loss;
	if (decoded == DECODED_MALFORMED) {
		missing = 1;
	} else if (decoded == DECODED_OVERFLOW) {
		missing = losses->by_event ? 0 : losses_add_record(losses, record->count);
	} else if (decoded == DECODED_THROTTLE) {
		losses_throttle(losses, record->count, record->time);
	} else if (decoded == DECODED_UNTHROTTLE) {
		record->kind = RECORD_THROTTLED;
		missing = losses_unthrottle(losses, record->count, record->time);
	}
	record->count = missing;
	record->full_since = record->full_until = 0;
	record->dropped = false;
	return missing;
}
