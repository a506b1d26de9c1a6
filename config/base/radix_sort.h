/* Sorts large arrays by address or time, several times as fast as a comparison sort. Any thread. */
#pragma once

#include <glib.h>

/* For elements that are, or begin with, a uint64_t. Equal ones keep their order. */
void radix_sort(GArray *array);
