#include "mmap_ring/sys/uprobe_cost.h"

__asm__(".pushsection .text\n"
	".balign 4\n"
	".globl uprobe_stub_emulated, uprobe_stub_stepped\n"
	"uprobe_stub_emulated: ret\n"
	"uprobe_stub_stepped: mov x0, x1\n"
	"ret\n"
	".popsection");
