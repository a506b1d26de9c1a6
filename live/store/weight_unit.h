/*
 * Weights are integers, so counts with decimals are kept in a finer unit, such as "count/100".
 * The unit travels with them through pprof files.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#define UNIT_OF_DECIMALS "count/1" /* and a 0 for each */
#define UNIT_DECIMALS_MAX 9

/* `unit` may be NULL. */
static inline unsigned int unit_decimals(const char *unit)
{
	size_t zeroes;

	if (!unit || strncmp(unit, UNIT_OF_DECIMALS, strlen(UNIT_OF_DECIMALS)))
		return 0;
	unit += strlen(UNIT_OF_DECIMALS);
	zeroes = strspn(unit, "0");
	return unit[zeroes] || zeroes > UNIT_DECIMALS_MAX ? 0 : zeroes;
}

static inline uint64_t power_of_ten(unsigned int exponent)
{
	return exponent ? 10 * power_of_ten(exponent - 1) : 1;
}
