#include "display/export/http/scrapers.h"

#include "config/settings.h"

/* A scraper may miss one visit. Prometheus itself gives a series up after five minutes. */
#define TIMEOUT_IN_INTERVALS 3
#define TIMEOUT_MIN (10 * NSEC_PER_SEC)
#define TIMEOUT_AT_FIRST (130 * NSEC_PER_SEC)
#define TIMEOUT_MAX (300 * NSEC_PER_SEC)

/* Its own, or else the one that is the least missed. */
static struct scraper *place_of(struct scrapers *scrapers, unsigned int client)
{
	struct scraper *spare = scrapers->all;

	for (struct scraper *at = scrapers->all; at < scrapers->all + SCRAPERS_MAX; at++) {
		if (at->read_at && at->client == client)
			return at;
		if (at->given_up_at < spare->given_up_at)
			spare = at;
	}
	*spare = (struct scraper){ .client = client };
	return spare;
}

void scrapers_note(struct scrapers *scrapers, unsigned int client, uint64_t now)
{
	struct scraper *scraper = place_of(scrapers, client);
	uint64_t timeout = scraper->read_at ? TIMEOUT_IN_INTERVALS * (now - scraper->read_at)
					    : TIMEOUT_AT_FIRST;

	scraper->read_at = now;
	scraper->given_up_at = now + CLAMP(timeout, TIMEOUT_MIN, TIMEOUT_MAX);
}

uint64_t scrapers_read_at(const struct scrapers *scrapers, uint64_t now)
{
	uint64_t oldest = UINT64_MAX;

	for (const struct scraper *at = scrapers->all; at < scrapers->all + SCRAPERS_MAX; at++)
		if (now < at->given_up_at)
			oldest = MIN(oldest, at->read_at);
	return oldest;
}
