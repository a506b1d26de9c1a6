#include "mmap_ring/bpf/ring_stub.h"

#include <bpf/bpf.h>

#include "mmap_ring/ring/bpf_output.h"

#define INSN(op, dst, src, offset, value) ((struct bpf_insn){ op, dst, src, offset, value })
#define ALU(op, dst, value) INSN(BPF_ALU64 | (op) | BPF_K, dst, 0, 0, value)
#define COPY(dst, src) INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define MAP(dst, fd) \
	INSN(BPF_LD | BPF_DW | BPF_IMM, dst, BPF_PSEUDO_MAP_FD, 0, fd), INSN(0, 0, 0, 0, 0)
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define RETURN(value) ALU(BPF_MOV, BPF_REG_0, value), INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
#define RETURN_UNLESS_RESULT(op, value) \
	INSN(BPF_JMP | (op) | BPF_K, BPF_REG_0, 0, 2, 0), RETURN(value)

/* Points a register at a 32-bit constant on the stack. */
#define POINT_AT(dst, value)                                                             \
	INSN(BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, value), COPY(dst, BPF_REG_10), \
		ALU(BPF_ADD, dst, -4)

#define CONTEXT BPF_REG_6
#define INDEX BPF_REG_7

#define DROP_SAMPLE 0
#define KEEP_SAMPLE 1

int ring_stub_load(const struct ring_stub_maps *maps, unsigned int channel, bool marks)
{
	const struct bpf_insn note_output[] = {
		COPY(CONTEXT, BPF_REG_1),
		CALL(get_smp_processor_id),
		COPY(INDEX, BPF_REG_0),
		ALU(BPF_MUL, INDEX, OUTPUTS_PER_CPU),
		ALU(BPF_ADD, INDEX, channel),
		MAP(BPF_REG_1, maps->output),
		POINT_AT(BPF_REG_2, 0),
		CALL(map_lookup_elem),
		RETURN_UNLESS_RESULT(BPF_JNE, KEEP_SAMPLE),
		INSN(BPF_STX | BPF_MEM | BPF_W, BPF_REG_0, INDEX, 0, 0),
	};
	const struct bpf_insn write_mark[] = {
		COPY(BPF_REG_1, CONTEXT),
		MAP(BPF_REG_2, maps->outputs),
		COPY(BPF_REG_3, INDEX),
		POINT_AT(BPF_REG_4, (int32_t)BPF_OUTPUT_MARK),
		ALU(BPF_MOV, BPF_REG_5, sizeof(uint32_t)),
		CALL(perf_event_output),
		RETURN_UNLESS_RESULT(BPF_JEQ, DROP_SAMPLE),
	};
	const struct bpf_insn go_on[] = {
		COPY(BPF_REG_1, CONTEXT), MAP(BPF_REG_2, maps->next), ALU(BPF_MOV, BPF_REG_3, 0),
		CALL(tail_call),	  RETURN(KEEP_SAMPLE),
	};
	g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct bpf_insn));

	g_array_append_vals(code, note_output, G_N_ELEMENTS(note_output));
	g_array_append_vals(code, write_mark, marks ? G_N_ELEMENTS(write_mark) : 0);
	g_array_append_vals(code, go_on, G_N_ELEMENTS(go_on));
	return bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "ktop_ring", "Dual MIT/GPL",
			     (void *)code->data, code->len, NULL);
}
