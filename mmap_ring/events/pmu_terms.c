#include "mmap_ring/events/pmu_terms.h"

#include <string.h>

#include "config/base/errors.h"
#include "config/base/spelling.h"

const char *terms_find_stop(const char *text, const char *stops)
{
	for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++)
		quoted ^= *text == '\'';
	return text;
}

static void clear_term(void *element)
{
	struct term *term = element;

	g_free(term->name);
	g_free(term->value);
}

static char *copy_word(const char *start, const char *end)
{
	char *word = g_strstrip(g_strndup(start, end - start));
	size_t length = strlen(word);

	if (length >= 2 && word[0] == '\'' && word[length - 1] == '\'') {
		memmove(word, word + 1, length - 2);
		word[length - 2] = '\0';
	}
	return word;
}

GArray *terms_split(const char *text)
{
	GArray *terms = g_array_new(false, false, sizeof(struct term));

	g_array_set_clear_func(terms, clear_term);
	while (*text) {
		const char *equals = terms_find_stop(text, "=,");
		const char *end = terms_find_stop(text, ",");
		struct term term = {
			.name = copy_word(text, equals),
			.value = equals < end ? copy_word(equals + 1, end) : NULL,
		};

		g_array_append_val(terms, term);
		text = end + !!*end;
	}
	return terms;
}

static bool has_hex_prefix(const char *text)
{
	return !g_ascii_strncasecmp(text, "0x", 2);
}

static bool read_hex(const char *text, uint64_t *number)
{
	return g_ascii_string_to_unsigned(has_hex_prefix(text) ? text + 2 : text, 16, 0, UINT64_MAX,
					  number, NULL);
}

bool terms_read_number(const char *text, uint64_t *number)
{
	if (has_hex_prefix(text))
		return read_hex(text, number);
	return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, number, NULL);
}

bool terms_read_raw(const char *text, uint64_t *config)
{
	return g_ascii_tolower(*text) == 'r' && read_hex(text + 1, config);
}

bool term_read_value(const struct term *term, uint64_t *value, GError **error)
{
	return terms_read_number(term->value ?: "1", value) ||
	       option_error(error, "%s needs a number, not '%s'", term->name, term->value);
}

static bool take_rate(const struct term *term, uint64_t *rate, uint64_t other, GError **error)
{
	if (!term->value || !terms_read_number(term->value, rate) || !*rate || *rate > INT64_MAX)
		return option_error(error, "%s needs a number above 0", term->name);
	return !other || option_error(error, "give period or freq, not both");
}

static bool take_name(const struct term *term, char **name, GError **error)
{
	const char *end = term->value;

	while (end && g_ascii_isgraph(*end))
		end++;
	if (end == term->value || *end)
		return option_error(error, "name needs a word in ASCII, without spaces");
	g_free(*name);
	*name = g_strdup(term->value);
	return true;
}

bool terms_take_common(GArray *terms, struct event *event, char **name, GError **error)
{
	for (unsigned int i = 0; i < terms->len;) {
		const struct term *term = &g_array_index(terms, struct term, i);
		bool taken;

		if (spelling_equal(term->name, "period")) {
			taken = take_rate(term, &event->period, event->frequency, error);
		} else if (spelling_equal(term->name, "freq")) {
			taken = take_rate(term, &event->frequency, event->period, error);
		} else if (spelling_equal(term->name, "name")) {
			taken = take_name(term, name, error);
		} else {
			i++;
			continue;
		}
		if (!taken)
			return false;
		g_array_remove_index(terms, i);
	}
	return true;
}
