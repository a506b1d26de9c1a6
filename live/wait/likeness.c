#include "live/wait/likeness.h"

/* Each class of lengths is twice as long as the one before, from 8 us to 8 s. */
#define FIRST_CLASS_BITS 13
#define CLASSES 22
#define SITES 8

/* How much of the old average of queueing survives a new wait. */
#define MEMORY 0.99F

struct lenders {
	struct wait_site *sites[SITES];
	unsigned int learnt;
	unsigned int lent;
};

struct likeness {
	unsigned int *room;
	struct lenders *lenders[2][CLASSES]; /* blocked, preempted */
	float lengths[CLASSES];
	float queued[CLASSES];
};

static unsigned int class_of(uint64_t length)
{
	return MIN(g_bit_storage(length >> (FIRST_CLASS_BITS - 1)), CLASSES) - 1;
}

struct likeness *likeness_new(unsigned int *room)
{
	struct likeness *likeness = g_new0(struct likeness, 1);

	likeness->room = room;
	return likeness;
}

static void free_lenders(struct lenders *lenders, unsigned int *room)
{
	for (size_t i = 0; lenders && i < SITES; i++) {
		*room += !!lenders->sites[i];
		site_unref(lenders->sites[i]);
	}
	g_free(lenders);
}

void likeness_free(struct likeness *likeness)
{
	for (size_t i = 0; likeness && i < CLASSES; i++) {
		free_lenders(likeness->lenders[false][i], likeness->room);
		free_lenders(likeness->lenders[true][i], likeness->room);
	}
	g_free(likeness);
}

static unsigned int count_sites(const struct lenders *lenders)
{
	unsigned int count = 0;

	while (lenders && count < SITES && lenders->sites[count])
		count++;
	return count;
}

void likeness_learn_site(struct likeness *likeness, uint64_t length, bool preempted,
			 struct wait_site *site)
{
	struct lenders **lenders = &likeness->lenders[preempted][class_of(length)];
	unsigned int count = count_sites(*lenders), slot = count;

	if (count < SITES && *likeness->room) {
		--*likeness->room;
		*lenders = *lenders ?: g_new0(struct lenders, 1);
	} else if (count) {
		slot = (*lenders)->learnt++ % count;
		site_unref((*lenders)->sites[slot]);
	} else {
		return;
	}
	(*lenders)->sites[slot] = site_ref(site);
}

struct wait_site *likeness_lend_site(struct likeness *likeness, uint64_t length, bool preempted)
{
	struct lenders *lenders = likeness->lenders[preempted][class_of(length)];

	/* A length may lie just across the edge of its class. */
	lenders = lenders ?: likeness->lenders[preempted][class_of(length - length / 4)];
	lenders = lenders ?: likeness->lenders[preempted][class_of(length + length / 4)];
	return lenders ? lenders->sites[lenders->lent++ % MAX(count_sites(lenders), 1)] : NULL;
}

void likeness_learn_queueing(struct likeness *likeness, uint64_t length, uint64_t queued)
{
	unsigned int class = class_of(length);

	likeness->lengths[class] = likeness->lengths[class] * MEMORY + (float)length;
	likeness->queued[class] = likeness->queued[class] * MEMORY + (float)queued;
}

uint64_t likeness_lend_queueing(const struct likeness *likeness, uint64_t length)
{
	unsigned int class = class_of(length);
	float share = likeness->queued[class] / MAX(likeness->lengths[class], 1);

	return MIN((uint64_t)(share * (float)length), length);
}
