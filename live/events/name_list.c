#include "live/events/name_list.h"

#include <glib.h>

const char *name_without_libc_prefix(const char *name)
{
	static const char *const prefixes[] = { "GI_", "libc_" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		name += strspn(name, "_");
		if (g_str_has_prefix(name, prefixes[i]))
			name += strlen(prefixes[i]);
	}
	return name;
}

bool name_is_among(const char *name, const char *names)
{
	size_t length = name ? strcspn(name, ".@ ") : 0;

	while (length && *names) {
		size_t word = strcspn(names, " *");

		if ((names[word] == '*' ? length >= word : length == word) &&
		    !memcmp(name, names, word))
			return true;
		names += word + strspn(names + word, " *");
	}
	return false;
}
