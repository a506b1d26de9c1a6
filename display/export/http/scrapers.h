/* Who reads the metrics, as far as their visits tell. All zero is nobody. Display thread. */
#pragma once

#include <stdint.h>

#define SCRAPERS_MAX 8

struct scrapers {
	struct scraper {
		unsigned int client;
		uint64_t read_at;
		uint64_t given_up_at;
	} all[SCRAPERS_MAX];
};

void scrapers_note(struct scrapers *scrapers, unsigned int client, uint64_t now);

/* The oldest last visit of those who are expected back, or UINT64_MAX. */
uint64_t scrapers_read_at(const struct scrapers *scrapers, uint64_t now);
