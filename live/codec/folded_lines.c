#include "live/codec/folded_lines.h"

#include <errno.h>
#include <unistd.h>

#include "live/codec/parsed_profile.h"
#include "live/store/weight_unit.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PIECE_BYTES (128 << 10)

struct span span_take_until(struct span *text, char separator)
{
	const char *found = memchr(text->at, separator, text->end - text->at);
	struct span taken = { text->at, found ?: text->end };

	text->at = found ? found + 1 : text->end;
	return taken;
}

static void trim_end(struct span *text)
{
	while (text->end > text->at && g_ascii_isspace(text->end[-1]))
		text->end--;
}

/* Files that were joined have one in the middle. */
static void skip_byte_order_mark(struct span *line)
{
	const size_t length = strlen(BYTE_ORDER_MARK);

	if ((size_t)(line->end - line->at) >= length && !memcmp(line->at, BYTE_ORDER_MARK, length))
		line->at += length;
}

/* A thread's name can begin with '#' too. */
static bool is_comment(struct span line)
{
	while (g_ascii_isspace(*line.at))
		line.at++;
	return *line.at == '#' && (!memchr(line.at, ';', line.end - line.at) || line.at[1] == ' ');
}

void folded_lines_begin(struct folded_lines *lines, const struct folded_text *text)
{
	folded_lines_clear(lines);
	lines->unread = *text;
	lines->buffer = text->memory.at ? NULL : g_byte_array_new();
}

void folded_lines_clear(struct folded_lines *lines)
{
	g_clear_pointer(&lines->buffer, g_byte_array_unref);
	*lines = (struct folded_lines){};
}

static void read_piece(struct folded_lines *lines)
{
	struct folded_text *file = &lines->unread;
	const size_t kept = lines->buffer->len, size = MIN(PIECE_BYTES, file->end - file->start);
	uint8_t *piece = g_byte_array_set_size(lines->buffer, kept + size)->data + kept, *newline;
	ssize_t got = pread(file->fd, piece, size, file->start);

	lines->error = got < 0 ? errno : 0;
	lines->is_binary = got > 0 && memchr(piece, 0, got);
	if (got <= 0 || lines->is_binary) {
		got = 0;
		file->end = file->start;
	}
	g_byte_array_set_size(lines->buffer, kept + got);
	file->start += got;
	newline = memrchr(piece, '\n', got);
	if (newline)
		lines->whole = newline + 1 - lines->buffer->data;
}

/* Gets the next lines of a file. False if there are none. */
static bool read_lines(struct folded_lines *lines)
{
	struct folded_text *file = &lines->unread;
	GByteArray *buffer = lines->buffer;

	if (!buffer)
		return false;
	g_byte_array_remove_range(buffer, 0, lines->whole);
	for (lines->whole = 0; !lines->whole && file->start < file->end;)
		read_piece(lines);
	lines->whole = lines->whole ?: buffer->len;
	if (lines->whole)
		file->memory =
			(struct span){ (char *)buffer->data, (char *)buffer->data + lines->whole };
	return lines->whole;
}

bool folded_next_line(struct folded_lines *lines, struct span *line)
{
	struct span *text = &lines->unread.memory;

	do {
		if (lines->piece.at == lines->piece.end) {
			if (text->at == text->end && !read_lines(lines))
				return false;
			lines->piece = span_take_until(text, '\n');
		}
		*line = span_take_until(&lines->piece, '\r');
		lines->number++;
		skip_byte_order_mark(line);
		trim_end(line);
	} while (line->at == line->end || is_comment(*line));
	return true;
}

static const char *digits_before(const char *at, const char *start)
{
	while (at > start && g_ascii_isdigit(at[-1]))
		at--;
	return at;
}

bool folded_take_count(struct span *line, struct folded_count *count)
{
	const char *first = digits_before(line->end, line->at), *point = line->end;

	if (first > line->at && first[-1] == '.') {
		point = first - 1;
		first = digits_before(point, line->at);
	}
	if (first == line->at || !g_ascii_isspace(first[-1]) ||
	    (first == point && line->end - point < 2))
		return false;
	*count = (struct folded_count){};
	for (const char *digit = first; digit < point; digit++)
		count->whole = MIN(count->whole * 10 + (*digit - '0'), PROFILE_SAMPLES_MAX + 1);
	for (int place = 1; point < line->end && place <= UNIT_DECIMALS_MAX; place++) {
		int digit = place < line->end - point ? point[place] - '0' : 0;

		count->billionths = count->billionths * 10 + digit;
		if (digit)
			count->decimals = place;
	}
	line->end = first;
	trim_end(line);
	return true;
}
