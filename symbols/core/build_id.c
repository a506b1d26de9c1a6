#include "symbols/core/build_id.h"

char *build_id_text(const uint8_t *id, size_t size)
{
	const size_t length = 2 * MIN(size, NAME_MAX / 2);
	char *text = g_malloc0(length + 1);

	for (size_t i = 0; i < length; i++)
		text[i] = "0123456789abcdef"[i % 2 ? id[i / 2] & 0xf : id[i / 2] >> 4];
	return text;
}

char *build_id_of(const struct file_identity *identity)
{
	if (!identity->build_id_size)
		return NULL;
	return build_id_text(identity->build_id, identity->build_id_size);
}

void build_id_parse(struct file_identity *identity, const char *text)
{
	size_t digits = text ? strspn(text, "0123456789abcdefABCDEF") : 0;

	if (!digits || text[digits] || digits % 2 || digits / 2 > BUILD_ID_MAX)
		return;
	identity->build_id_size = digits / 2;
	for (size_t i = 0; i < identity->build_id_size; i++)
		identity->build_id[i] = g_ascii_xdigit_value(text[2 * i]) << 4 |
					g_ascii_xdigit_value(text[2 * i + 1]);
}
