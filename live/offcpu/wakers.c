#include "live/offcpu/wakers.h"

#include "config/base/fd.h"
#include "symbols/core/symbolize.h"

/* common_flags in a tracepoint's data, and its bits for hard and soft interrupts and NMIs. */
#define FLAGS_OFFSET 2
#define IN_INTERRUPT (0x08 | 0x10 | 0x40)

void wakers_init(struct wakers *wakers)
{
	wakers->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void wakers_clear(struct wakers *wakers)
{
	g_hash_table_unref(wakers->names);
}

void wakers_forget(struct wakers *wakers)
{
	g_hash_table_remove_all(wakers->names);
}

static const char *read_name(struct wakers *wakers, const struct record *waking)
{
	char *name = g_hash_table_lookup(wakers->names, GINT_TO_POINTER(waking->tid));

	if (name)
		return name;
	name = file_read_text("/proc/%d/task/%d/comm", waking->pid, waking->tid);
	name = name ? g_strchomp(name) : g_strdup(NAME_UNKNOWN);
	g_hash_table_insert(wakers->names, GINT_TO_POINTER(waking->tid), name);
	return name;
}

static bool finish_waker(struct sample_ctx *ctx, bool may_wait)
{
	struct frame frames[WAIT_CALLERS_MAX];
	struct stack callers = { frames, 0, G_N_ELEMENTS(frames) };

	if (ctx->record->sample.registers && !sample_unwind_callers(ctx, &callers, may_wait))
		return false;
	wait_stack_set_waker(ctx->owner, ctx->pipeline,
			     identity_comm(ctx->identity) ?: NAME_UNKNOWN, &callers);
	return true;
}

void wakers_add(struct wakers *wakers, struct wait_stack *woken, struct sample_pipeline *pipeline,
		const struct record *waking, struct open_slice *draft, bool is_target)
{
	static const struct sample_ops ops = { finish_waker, .release = wait_stack_release };

	/* The task that an interrupt has stopped is not the waker. */
	if (waking->pid <= 0 ||
	    ((const uint8_t *)waking->sample.raw)[FLAGS_OFFSET] & IN_INTERRUPT ||
	    woken->awaits_waker || *woken->waker)
		return;
	if (!is_target) {
		wait_stack_set_waker(woken, pipeline, read_name(wakers, waking), &(struct stack){});
		return;
	}
	woken->awaits_waker = true;
	pipeline_submit(pipeline, waking, draft, &ops, wait_stack_ref(woken));
}
