#include "symbols/kernel/kallsyms.h"

#include <errno.h>
#include <unistd.h>

#include "symbols/fs/open_in_root.h"

#define BUFFER_SIZE (64 << 10)
#define ADDRESS_DIGITS 16

/* Each line has one, and strtoull() would cost more than all the rest. Others give garbage. */
static uint64_t parse_address(const char *digits)
{
	uint64_t address = 0;

	for (int i = 0; i < ADDRESS_DIGITS; i++)
		address = address << 4 | (((digits[i] & 0xf) + 9 * (digits[i] >> 6 & 1)) & 0xf);
	return address;
}

/* "ffffffffc0001000 t name", and for what is not the core "\t[owner]". */
static struct kallsyms_line parse_line(char *text, size_t length)
{
	char *name, *tab;
	char type;

	if (length < ADDRESS_DIGITS + 4 || text[ADDRESS_DIGITS] != ' ')
		return (struct kallsyms_line){ .other_text = text };
	type = text[ADDRESS_DIGITS + 1];
	name = text + ADDRESS_DIGITS + 3;
	tab = text[length - 1] == ']' ? strchr(name, '\t') : NULL;
	if (tab)
		*tab = 0;
	return (struct kallsyms_line){
		.symbol = { parse_address(text), name, type == 't' },
		.is_code = (type | 0x20) == 't' || (type | 0x20) == 'w',
		.owner = tab ? tab + 1 : NULL,
	};
}

/* Returns 0 or an errno. */
static int read_lines(int fd, kallsyms_visitor *visit, void *context)
{
	g_autofree char *buffer = g_malloc(BUFFER_SIZE);
	size_t kept = 0;

	for (size_t total = 0; total <= KALLSYMS_BYTES_MAX && kept < BUFFER_SIZE;) {
		ssize_t size = read(fd, buffer + kept, BUFFER_SIZE - kept);
		char *text = buffer, *newline;

		if (size <= 0)
			return size ? errno : 0;
		total += size;
		for (kept += size; (newline = memchr(text, '\n', kept)); text = newline + 1) {
			size_t length = newline - text - (newline > text && newline[-1] == '\r');
			struct kallsyms_line line;

			text[length] = 0;
			line = parse_line(text, length);
			if (!visit(context, &line))
				return 0;
			kept -= newline + 1 - text;
		}
		memmove(buffer, text, kept);
	}
	return EFBIG;
}

bool kallsyms_read(const char *path, kallsyms_visitor *visit, void *context)
{
	int fd = root_open_direct(path);
	int failure;

	if (fd < 0)
		return false;
	failure = read_lines(fd, visit, context);
	close(fd);
	errno = failure;
	return !failure;
}
