#pragma once

#include <string.h>

#include "symbols/core/name_qualifier.h"

/* Where the first name of several folded functions ends, or NULL if the symbol is of one. */
static inline const char *folded_name_first_end(const char *symbol)
{
	return strstr(symbol, FOLDED_SEPARATOR);
}
