#include "symbols/runtime/ruby/lines.h"

/* A line holds from `pc` to the next row. The last row has the end of the code, and line 0. */
struct line_row {
	uint64_t pc;
	uint32_t line;
};

#define ROWS_MAX (SCRIPT_LINES_MAX / sizeof(struct line_row) - 1)
#define WORDS_MAX (1 << 20)

/*
 * Ruby has an array of lines, and a succinct bit vector (struct succ_index_table, in iseq.c) with
 * a bit for each word of code at which the next of them starts. For the first words it stores how
 * many bits are set so far, in 7 bits each. For the others it stores the bits, in blocks.
 */
#define RANKS_IN_A_WORD 9
#define RANKED_WORDS 54
#define BLOCK_BITS 512

struct position_index {
	uint64_t ranks[RANKED_WORDS / RANKS_IN_A_WORD];
	struct position_block {
		uint64_t rank, small_ranks;
		uint64_t bits[BLOCK_BITS / 64];
	} blocks[];
};

static size_t index_size(uint32_t words)
{
	if (words <= RANKED_WORDS)
		return (words + RANKS_IN_A_WORD - 1) / RANKS_IN_A_WORD * sizeof(uint64_t);
	return sizeof(struct position_index) +
	       (words - RANKED_WORDS + BLOCK_BITS - 1) / BLOCK_BITS * sizeof(struct position_block);
}

/* How many entries start at this word or before it, given that count for the word before. */
static uint32_t index_rank(const uint64_t *words, uint32_t word, uint32_t previous)
{
	if (word < RANKED_WORDS)
		return words[word / RANKS_IN_A_WORD] >> word % RANKS_IN_A_WORD * 7 & 0x7f;

	const struct position_index *index = (const void *)words;
	uint32_t bit = (word - RANKED_WORDS) % BLOCK_BITS;

	return previous +
	       (index->blocks[(word - RANKED_WORDS) / BLOCK_BITS].bits[bit / 64] >> bit % 64 & 1);
}

GBytes *ruby_lines_read(struct walk *walk)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);
	uint64_t start = walk_field_u64(walk, layout->body_encoded);
	uint32_t words = walk_field_u32(walk, layout->body_size);
	uint32_t count = walk_field_u32(walk, layout->body_info_count);

	if (!count || count > words || words > WORDS_MAX)
		return NULL;

	g_autofree int32_t *infos = process_memory_dup(
		walk->memory, walk_field_u64(walk, layout->body_infos), count * layout->info_size);
	/* A table of one entry needs no index, and may have none. */
	g_autofree uint64_t *index =
		count == 1 ? NULL
			   : process_memory_dup(walk->memory,
						walk_field_u64(walk, layout->body_info_index),
						index_size(words));

	if (!infos || (count > 1 && !index))
		return NULL;

	g_autoptr(GByteArray) rows = g_byte_array_new();
	struct line_row row = {};

	for (uint32_t word = 0, rank = 1; word < words; word++) {
		if (index)
			rank = index_rank(index, word, rank);
		if (!rank || rank > count || rows->len / sizeof(row) == ROWS_MAX)
			return NULL;

		uint32_t line = MAX(infos[(rank - 1) * layout->info_size / sizeof(*infos)], 0);

		if (word && line == row.line)
			continue;
		/* A frame's pc is past the instruction that it runs, unless it has not begun. */
		row = (struct line_row){ start + 8 * word + !!word, line };
		g_byte_array_append(rows, (const uint8_t *)&row, sizeof(row));
	}
	row = (struct line_row){ start + 8 * words + 1, 0 };
	g_byte_array_append(rows, (const uint8_t *)&row, sizeof(row));
	return g_bytes_new(rows->data, rows->len);
}

uint32_t ruby_lines_find(GBytes *lines, uint64_t pc)
{
	size_t size, low = 0;
	const struct line_row *rows = g_bytes_get_data(lines, &size);

	for (size_t high = size / sizeof(*rows); low < high;) {
		size_t middle = (low + high) / 2;

		if (rows[middle].pc <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? rows[low - 1].line : 0;
}
