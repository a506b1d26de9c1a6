#include "config/base/radix_sort.h"

#include <stdbool.h>

#include "config/base/compare.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

/* For fewer elements, the counts cost more than comparing does. */
#define ELEMENTS_MIN 256

static uint64_t key_of(const char *element)
{
	return *(const uint64_t *)element;
}

/* Sorts an array that is nearly in order. Gives up once it has moved as many as there are. */
static bool insertion_sort(char *first, char *end, size_t size)
{
	g_autofree char *held = g_malloc(size);
	ptrdiff_t allowance = end - first;

	for (char *next = first + size; next < end; next += size) {
		char *place = next;

		while (place > first && key_of(place - size) > key_of(next))
			place -= size;
		if (place == next)
			continue;
		allowance -= next - place;
		if (allowance < 0)
			return false;
		memcpy(held, next, size);
		memmove(place + size, place, next - place);
		memcpy(place, held, size);
	}
	return true;
}

static void sort_by_digit(const char *from, char *to, size_t bytes, size_t size, unsigned int shift)
{
	size_t places[DIGITS] = {}, sum = 0;

	for (const char *next = from; next < from + bytes; next += size)
		places[(key_of(next) >> shift) % DIGITS] += size;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		sum += places[digit];
		places[digit] = sum - places[digit];
	}
	for (const char *next = from; next < from + bytes; next += size) {
		size_t *place = &places[(key_of(next) >> shift) % DIGITS];

		memcpy(to + *place, next, size);
		*place += size;
	}
}

void radix_sort(GArray *array)
{
	size_t size = g_array_get_element_size(array), bytes = array->len * size;
	g_autofree char *spare = NULL;
	char *sorted = array->data;
	uint64_t varying = 0;

	if (array->len < ELEMENTS_MIN) {
		g_array_sort(array, compare_u64);
		return;
	}
	if (insertion_sort(sorted, sorted + bytes, size))
		return;
	for (size_t at = 0; at < bytes; at += size)
		varying |= key_of(sorted + at) ^ key_of(sorted);
	spare = g_malloc(bytes);
	while (varying) {
		unsigned int shift = __builtin_ctzll(varying);
		char *other = sorted == spare ? array->data : spare;

		sort_by_digit(sorted, other, bytes, size, shift);
		sorted = other;
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	if (sorted == spare)
		memcpy(array->data, spare, bytes);
}
