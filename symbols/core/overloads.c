#include "symbols/core/overloads.h"

#include "symbols/core/demangle.h"

#define NAMES_A_FAMILY 8

/* Overloads sort side by side, but clones and constructor variants can stand between them. */
#define REACH 8

struct member {
	uint32_t name;
	uint32_t hash;
};

struct family {
	uint32_t first;
	uint32_t count;
	bool sorted;
};

struct overloads {
	const char *strings;
	uint32_t *names; /* family after family */
	size_t family_count;
	struct family families[];
};

static struct family *family_of(struct overloads *overloads, uint32_t hash)
{
	return &overloads->families[hash % overloads->family_count];
}

struct overloads *overloads_new(const char *strings, const struct symbol *symbols, size_t count)
{
	g_autofree struct member *members = g_new(struct member, count);
	size_t mangled = 0, families, first = 0;
	struct overloads *overloads;

	for (size_t i = 0; i < count; i++)
		if (demangle_may_overload(strings + symbols[i].name))
			members[mangled++] =
				(struct member){ symbols[i].name,
						 demangle_family(strings + symbols[i].name) };
	families = mangled / NAMES_A_FAMILY | 1;
	overloads = g_malloc0(sizeof(*overloads) + families * sizeof(struct family));
	*overloads = (struct overloads){ strings, g_new(uint32_t, mangled + 1), families };

	for (size_t i = 0; i < mangled; i++)
		family_of(overloads, members[i].hash)->count++;
	for (size_t i = 0; i < families; i++) {
		first += overloads->families[i].count;
		overloads->families[i].first = first;
	}
	for (size_t i = 0; i < mangled; i++)
		overloads->names[--family_of(overloads, members[i].hash)->first] = members[i].name;
	return overloads;
}

void overloads_free(struct overloads *overloads)
{
	g_free(overloads->names);
	g_free(overloads);
}

static int compare_names(const void *left, const void *right, void *strings)
{
	return demangle_compare((const char *)strings + *(const uint32_t *)left,
				(const char *)strings + *(const uint32_t *)right);
}

bool overloads_has(struct overloads *overloads, const char *raw)
{
	char *strings = (char *)overloads->strings;
	struct family *family;
	size_t low = 0, high;
	uint32_t *names;

	if (!demangle_may_overload(raw))
		return false;
	family = family_of(overloads, demangle_family(raw));
	names = overloads->names + family->first;
	if (!family->sorted)
		g_qsort_with_data(names, family->count, sizeof(*names), compare_names, strings);
	family->sorted = true;

	for (high = family->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (demangle_compare(strings + names[middle], raw) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low - MIN(low, REACH); i < MIN(low + REACH + 1, family->count); i++)
		if (demangle_overloads(raw, strings + names[i]))
			return true;
	return false;
}
