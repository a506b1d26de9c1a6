#include "config/base/spelling.h"

#include <stdint.h>
#include <string.h>

#include "config/base/errors.h"

#define WORD_MAX 40
#define STEM_MIN 3

static char fold(char c)
{
	return c == '_' ? '-' : g_ascii_tolower(c);
}

/* GLib's patterns abort on what is not UTF-8, or read past its end. */
gboolean spelling_matches(const char *pattern, const char *text)
{
	g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1);
	g_autofree char *valid_text = g_utf8_make_valid(text, -1);

	return g_pattern_match_simple(valid_pattern, valid_text);
}

GMatchInfo *spelling_match_regex(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

gboolean spelling_equal(const char *a, const char *b)
{
	while (*a && fold(*a) == fold(*b))
		a++, b++;
	return !*a && !*b;
}

/* Edits that turn one word into the other; swapping two neighbours counts as one. */
static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned char edits[WORD_MAX + 1][WORD_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			int best;

			if (!i || !j) {
				edits[i][j] = i + j;
				continue;
			}
			best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
			best = MIN(best, edits[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				best = MIN(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	}
	return edits[a_length][b_length];
}

/* Lower is closer. A typo is closer than a word that is shortened or extended. */
static size_t measure_distance(const char *word, const char *known)
{
	size_t word_length = strnlen(word, WORD_MAX);
	size_t known_length = strnlen(known, WORD_MAX);
	size_t stem = MIN(word_length, known_length);
	size_t edits = count_edits(word, word_length, known, known_length);

	if (edits <= MAX(1, word_length / 3))
		return edits;
	if (stem >= STEM_MIN && !count_edits(word, stem, known, stem))
		return WORD_MAX + edits;
	return SIZE_MAX;
}

const char *spelling_nearest(const char *word, const char *const *known)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	for (; *known; known++) {
		size_t distance = measure_distance(word, *known);

		if (distance < least) {
			least = distance;
			nearest = *known;
		}
	}
	return nearest;
}

int spelling_find(const char *word, const char *const *known)
{
	for (int i = 0; known[i]; i++)
		if (spelling_equal(word, known[i]))
			return i;
	return -1;
}

int spelling_choose(const char *word, const char *const *known, GError **error)
{
	int place = spelling_find(word, known);
	g_autofree char *all = NULL;
	const char *nearest;

	if (place >= 0)
		return place;
	all = g_strjoinv(", ", (char **)known);
	nearest = spelling_nearest(word, known);
	if (nearest)
		option_error(error, "'%s' is not one of %s; did you mean %s?", word, all, nearest);
	else
		option_error(error, "'%s' is not one of %s", word, all);
	return -1;
}
