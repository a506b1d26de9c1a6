/* A function for each shape of CFI. The code is never run, and registers are x86-64's by number. */
#ifdef DEBUG_FRAME
	.cfi_sections .debug_frame
#endif
	.macro	shape first, second=, third=
	.cfi_startproc
	.skip	4
	\first
	.skip	4
	\second
	.skip	4
	\third
	.skip	4
	.cfi_endproc
	.endm

	.globl	_start
_start:
	shape	".cfi_def_cfa_offset 16", ".cfi_offset 6, -16", ".cfi_def_cfa_register 6"
	shape	".cfi_remember_state", ".cfi_def_cfa_offset 48", ".cfi_restore_state"
	shape	".cfi_offset 3, -24", ".cfi_def_cfa 3, 16", ".cfi_register 16, 3"
	/* A realigned frame, a PLT, and a signal's return. */
	shape	".cfi_def_cfa 10, 0", ".cfi_escape 16, 6, 2, 0x76, 0", ".cfi_escape 15, 3, 0x76, 0x78, 6"
	shape	".cfi_escape 15, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22"
	shape	".cfi_signal_frame", ".cfi_escape 15, 3, 0x77, 16, 6", ".cfi_escape 16, 16, 2, 0x77, 8"
	shape	".cfi_escape 15, 5, 0x77, 16, 6, 0x23, 8", ".cfi_same_value 6", ".cfi_restore 6"
	shape	".cfi_personality 3, _start", ".cfi_lsda 3, _start", ".cfi_val_offset 6, -32"
	shape	".cfi_undefined 16"
	.skip	16

	.section .note.GNU-stack, ""
