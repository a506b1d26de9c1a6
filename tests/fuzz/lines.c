/* A unit of .debug_line. */
#include "config/base/compare.h"
#include "symbols/dwarf/line_table.h"
#include "tests/fuzz/support/fuzz.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) table = line_table_read((struct cursor){ .bytes = data, .size = size });

	for (unsigned int i = 0; i < table->len; i++) {
		uint64_t address = g_array_index(table, struct line_range, i).start;
		const struct line_range *found = ranges_find(table, address);

		g_assert(!found || (found->start <= address && address < found->end));
	}
}
