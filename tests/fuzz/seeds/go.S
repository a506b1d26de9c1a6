/* Go's tables for five made-up functions, in the format that MAGIC stands for. */
#define FUNCTIONS 0, 1, 2, 3, 4
#define SIZE 32
#if MAGIC == 0xfffffffa
#define FIELD .quad
#else
#define FIELD .long
#endif

	.globl	_start
_start:
	.skip	5 * SIZE

	.section .gopclntab, "a"
header:	.long	MAGIC, 0x08010000
names:
name0:	.asciz	"main.main"
name1:	.asciz	"runtime.systemstack"
name2:	.asciz	"runtime.asyncPreempt"
name3:	.asciz	"runtime.morestack"
name4:	.asciz	"runtime.goexit"
programs:
	.byte	0, 2, 4, 48, 24, 47, 4, 0
index:
	.irp	n, FUNCTIONS
	FIELD	\n * SIZE, record\n - index
	.endr
	FIELD	5 * SIZE
	.irp	n, FUNCTIONS
record\n:
	FIELD	\n * SIZE
	.long	name\n - names, 0, 0, 1
	.skip	24
	.endr

	.section .noptrdata, "aw"
	.quad	0, header, names, 0, 0, 0, 0, 0, 0, 0, 0, programs, index - programs, 0, index, 0, 0
	.quad	index, 6, 0, _start, _start + 5 * SIZE

	.section .note.GNU-stack, ""
