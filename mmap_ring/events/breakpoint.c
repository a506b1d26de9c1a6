#include "mmap_ring/events/breakpoint.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#include "config/base/errors.h"
#include "mmap_ring/events/pmu_terms.h"

#define ACCESS_LETTERS "rwxRWX"
#define SEPARATORS ":/,{} "

bool breakpoint_starts(const char *text)
{
	return !g_ascii_strncasecmp(text, BREAKPOINT_PREFIX, strlen(BREAKPOINT_PREFIX));
}

const char *breakpoint_find_end(const char *text)
{
	text += strlen(BREAKPOINT_PREFIX);
	text += strcspn(text, SEPARATORS);
	if (text[0] == '/' && g_ascii_isdigit(text[1]))
		text += 1 + strcspn(text + 1, SEPARATORS);
	if (text[0] == ':' && text[1] && strchr(ACCESS_LETTERS, text[1]))
		text += 1 + strcspn(text + 1, SEPARATORS);
	return text;
}

static bool parse_access(const char *letters, uint32_t *access, GError **error)
{
	*access = (strpbrk(letters, "rR") ? HW_BREAKPOINT_R : 0) |
		  (strpbrk(letters, "wW") ? HW_BREAKPOINT_W : 0) |
		  (strpbrk(letters, "xX") ? HW_BREAKPOINT_X : 0);
	if (letters[strspn(letters, ACCESS_LETTERS)] || *access > HW_BREAKPOINT_X)
		return option_error(error, "the access is r, w, rw or x");
	return true;
}

bool breakpoint_parse(struct event *event, const char *text, GError **error)
{
	g_autofree char *copy = g_strdup(text + strlen(BREAKPOINT_PREFIX));
	char *access = copy;
	char *length = strsep(&access, ":");
	const char *address = strsep(&length, "/");

	event->type = PERF_TYPE_BREAKPOINT;
	if (!terms_read_number(address, &event->config1))
		return option_error(error, "it needs an address, as in mem:0x404028/8:w");
	if (!parse_access(access ?: "rw", &event->bp_type, error))
		return false;
	event->config2 = event->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	if (length && (!terms_read_number(length, &event->config2) || !event->config2))
		return option_error(error, "the length is a number of bytes, such as 1, 2, 4 or 8");
	return true;
}
