/* How a probe's record shows that a value could not be read. */
#pragma once

/* The fields of this name that come just before a value are the pointers that lead to it. */
#define PROBE_POINTER_PREFIX "__pointer"

/* With --latency, the last field is the stack pointer. It is hidden like those. */
#define PROBE_STACK_POINTER PROBE_POINTER_PREFIX "0"

/* With --latency, the name of the event for a function's returns ends in this. */
#define PROBE_TIMED_RETURN "__timed_return"

/* Likewise for the entries that --filter has not chosen. */
#define PROBE_TIMED_UNCHOSEN "__timed_other"

/* A pointer this close to 0, on either side, is NULL or an error number. */
#define PROBE_POINTER_GUARD 4096
