/*
 * The callchain builder joins a sample's kernel frames and user frames into one stack. Collector
 * thread.
 */
#pragma once

#include "live/track/kernel_tracker.h"
#include "mmap_ring/record.h"
#include "symbols/unwind/frame_stepper.h"

struct callchain_builder;

struct callchain_builder *callchain_new(const struct stack_settings *settings,
					struct kernel_tracker *kernel);
void callchain_free(struct callchain_builder *builder);
struct unwinder *callchain_unwinder(const struct callchain_builder *builder);

/*
 * The stack has at least one frame, and is valid until the next call. `space` is NULL for a task
 * whose user memory is absent or unknown. A `flat` sample was taken without a stack. `stepper`
 * may be NULL.
 */
struct stack *callchain_build(struct callchain_builder *builder, const struct record *record,
			      const struct address_space *space, bool flat,
			      struct frame_stepper *stepper, enum unwind_end *end);

/* Those of the stack that was built last. */
const struct stack_pointers *callchain_pointers(const struct callchain_builder *builder);

/*
 * Fills `callers` with the innermost user frames, if there are any. They are unwound by CFI
 * whatever the stack method is, since they tell what a blocked thread waits for.
 */
enum unwind_end callchain_callers(struct callchain_builder *builder,
				  const struct sample_record *sample,
				  const struct address_space *space, struct frame_stepper *stepper,
				  struct stack *callers);

struct frame callchain_frame(const struct callchain_builder *builder,
			     const struct address_space *space, uint64_t address, bool kernel,
			     uint64_t time);
