/*
 * moved_text STYLE: once told to go, puts anonymous memory in the place of one function's page,
 * says "moved" and spins there. STYLE is mremap, mremap-first, fixed, or altered, which is like
 * fixed but leaves a byte that the file does not have.
 */
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define PAGE 4096
#define ON_ITS_OWN_PAGE __attribute__((section("movable"), aligned(PAGE)))

static NAMED ON_ITS_OWN_PAGE void moved(void)
{
	burn(FOREVER);
}

/* Fills the rest of the page. */
__asm__(".pushsection movable, \"ax\"\n.subsection 1\n.balign 4096, 0xcc\n.popsection");

static char *map(void *address, int flags)
{
	char *page = mmap(address, PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	require(page != MAP_FAILED, "mmap");
	return page;
}

static void make_code(char *page)
{
	require(!mprotect(page, PAGE, PROT_READ | PROT_EXEC), "mprotect");
}

static void move(char *home, const char *style)
{
	char *copy = memcpy(map(NULL, 0), home, PAGE);

	if (!strcmp(style, "altered"))
		copy[PAGE - 1] ^= 1;
	if (!strcmp(style, "mremap"))
		make_code(copy);
	if (strstr(style, "mremap"))
		require(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, home) == home,
			"mremap");
	else
		memcpy(map(home, MAP_FIXED), copy, PAGE);
	if (strcmp(style, "mremap"))
		make_code(home);
}

int main(int argc, char **argv)
{
	require(argc > 1, "no style");
	say_ready();
	await_go();
	move((char *)moved, argv[1]);
	say("moved");
	moved();
	return 0;
}
