/* Runs a walker as ordinary C. Its reads can block, so this is for worker threads. */
#pragma once

#include "symbols/runtime/walker/walk.h"

/*
 * The caller has filled in the memory, the thread, the process and the hint, and frees the record.
 */
struct walker_record *walker_run(struct walk *walk);
