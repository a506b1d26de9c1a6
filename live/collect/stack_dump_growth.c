#include "live/collect/stack_dump_growth.h"

#include "config/settings.h"

/* A window of counts is evaluated once it is this old, and restarted once it is old and full. */
#define MIN_WINDOW (250 * NSEC_PER_MSEC)
#define OLD_WINDOW NSEC_PER_SEC
#define FULL_WINDOW 512

/* Fewer cut stacks, losses or exits than this may be chance. */
#define MIN_EVIDENCE 16

/*
 * The first step up costs most of the sampling rate, so it takes more cut stacks than later ones.
 */
#define FIRST_CUT_PERCENT 5
#define LATER_CUT_PERCENT 2
#define LOST_PERCENT 2
#define UNSEEN_PERCENT 10

/* No chain of frame pointers continues a virtual machine's stack, so fewer cuts grow the dump. */
#define VM_CUT_PERCENT 1
#define VM_EVIDENCE 10

/* At the start, since a short or quiet run would be over before there is more evidence. */
#define URGENT_CUT_PERCENT 2
#define URGENT_EVIDENCE 2

/* Bytes a second for the dumps of events with a period of 1, whose rate cannot be lowered. */
#define MAX_OCCURRENCE_FLOW (32 << 20)

#define MIN_SETTLING (50 * NSEC_PER_MSEC)
#define MAX_SETTLING (1200 * NSEC_PER_MSEC)

#define MIN_BACKOFF (15 * NSEC_PER_SEC)
#define MAX_BACKOFF (120 * NSEC_PER_SEC)

void dump_growth_init(struct dump_growth *growth, const struct dump_levels *dump_levels,
		      uint64_t now)
{
	*growth = (struct dump_growth){
		.dump_levels = dump_levels,
		.moved_at = now,
		.window_start = now,
		.first_window = true,
		.backoff = MIN_BACKOFF,
	};
}

bool dump_growth_can_grow(const struct dump_growth *growth)
{
	return growth->level + 1 < growth->dump_levels->count && !growth->blocked;
}

static bool reaches(uint64_t part, uint64_t whole, unsigned int percent)
{
	return part >= MIN_EVIDENCE && 100 * part >= percent * whole;
}

/* Why a level would cost more than whole stacks are worth, or NULL. */
static const char *harm_of(const struct dump_level *level, const struct dump_counts *window,
			   uint64_t age)
{
	if ((double)window->occurrences * level->dump_size / age * NSEC_PER_SEC >
	    MAX_OCCURRENCE_FLOW)
		return "events are too frequent";
	/* At an unchanged rate, a larger dump fills the rings faster. */
	if ((level->slowdown == 1 || window->occurrences) &&
	    reaches(window->lost, window->ticks + window->occurrences, LOST_PERCENT))
		return "samples get lost";
	if (level->slowdown == 1)
		return NULL;
	/* A per-task event ends with its task, on average half way to the next sample. */
	if (reaches(window->exits * level->slowdown / 2, window->ticks, UNSEEN_PERCENT) &&
	    window->exits >= MIN_EVIDENCE)
		return "tasks are too short for a lower rate";
	return NULL;
}

static bool move(struct dump_growth *growth, int step, const char *reason, uint64_t now)
{
	if (growth->trying && step > 0 && now - growth->moved_at < MIN_BACKOFF)
		growth->backoff = MIN(2 * growth->backoff, MAX_BACKOFF);
	growth->trying = step < 0;
	growth->level += step;
	growth->reason = reason;
	growth->moved_at = growth->needed_at = now;
	growth->settling = growth->first_window = true;
	return true;
}

static bool retreat(struct dump_growth *growth, const char *harm, uint64_t now)
{
	growth->barred_until = now + growth->backoff;
	growth->backoff = MIN(2 * growth->backoff, MAX_BACKOFF);
	growth->blocked = true;
	return move(growth, -1, harm, now);
}

static bool is_urgent(const struct dump_growth *growth, const struct dump_counts *window)
{
	return !growth->level && growth->first_window && window->cut_in_vm >= URGENT_EVIDENCE &&
	       100 * window->cut_in_vm >= URGENT_CUT_PERCENT * window->stacks;
}

static bool matters_in_vm(uint64_t cut, uint64_t stacks)
{
	return cut >= VM_EVIDENCE && 100 * cut >= VM_CUT_PERCENT * stacks;
}

static bool is_too_small(const struct dump_growth *growth, const struct dump_counts *window)
{
	unsigned int percent = growth->level ? LATER_CUT_PERCENT : FIRST_CUT_PERCENT;

	return reaches(window->cut, window->stacks, percent) || is_urgent(growth, window) ||
	       matters_in_vm(window->cut_in_vm, window->stacks);
}

static bool judge(struct dump_growth *growth, const struct dump_counts *window, uint64_t age,
		  uint64_t now)
{
	const struct dump_level *level = &growth->dump_levels->levels[growth->level];
	const char *harm = growth->level ? harm_of(level, window, age) : NULL;
	bool on_top = growth->level + 1 == growth->dump_levels->count;

	if (harm)
		return retreat(growth, harm, now);
	growth->blocked =
		now < growth->barred_until || (!on_top && harm_of(level + 1, window, age));
	if (dump_growth_can_grow(growth) && is_too_small(growth, window))
		return move(growth, 1, "stacks get cut", now);
	/* A smaller dump that has sufficed for this long shows that the load has changed. */
	if (growth->trying && now - growth->moved_at >= MIN_BACKOFF && !growth->blocked)
		growth->backoff = MIN_BACKOFF;
	if (matters_in_vm(window->deep_in_vm, window->stacks))
		growth->needed_at = now;
	if (growth->level && now - growth->needed_at >= growth->backoff)
		return move(growth, -1, "less may do by now", now);
	return false;
}

static void open_window(struct dump_growth *growth, const struct dump_counts *totals, uint64_t now)
{
	growth->before = *totals;
	growth->window_start = now;
}

bool dump_growth_step(struct dump_growth *growth, const struct dump_counts *totals, bool backlog,
		      uint64_t now)
{
	const struct dump_counts window = {
		.stacks = totals->stacks - growth->before.stacks,
		.cut = totals->cut - growth->before.cut,
		.cut_in_vm = totals->cut_in_vm - growth->before.cut_in_vm,
		.deep_in_vm = totals->deep_in_vm - growth->before.deep_in_vm,
		.ticks = totals->ticks - growth->before.ticks,
		.occurrences = totals->occurrences - growth->before.occurrences,
		.lost = totals->lost - growth->before.lost,
		.exits = totals->exits - growth->before.exits,
	};
	uint64_t age = now - growth->window_start;

	if (growth->settling) {
		growth->settling = now - growth->moved_at < (backlog ? MAX_SETTLING : MIN_SETTLING);
		open_window(growth, totals, now);
		return false;
	}
	if (age < MIN_WINDOW && (!age || !is_urgent(growth, &window)))
		return false;
	if (age >= OLD_WINDOW && window.stacks >= FULL_WINDOW) {
		open_window(growth, totals, now);
		growth->first_window = false;
	}
	return judge(growth, &window, age, now);
}
