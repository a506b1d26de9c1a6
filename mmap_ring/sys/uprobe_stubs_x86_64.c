#include "mmap_ring/sys/uprobe_cost.h"

__asm__(".pushsection .text\n"
	".globl uprobe_stub_emulated, uprobe_stub_stepped\n"
	"uprobe_stub_emulated: push %rbx\n"
	"pop %rbx\n"
	"ret\n"
	"uprobe_stub_stepped: mov %edi, %eax\n"
	"ret\n"
	".popsection");
