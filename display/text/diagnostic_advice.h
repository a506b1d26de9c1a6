/*
 * Advice puts a gap into words: what is missing, why, and the cure. The screen and the batch
 * formats both take them from here. The texts hold raw names, to be escaped. Any thread.
 */
#pragma once

#include "live/query/diagnostics.h"

/* Whether the gap is worth a word unasked: large enough, and not about to close by itself. */
bool advice_matters(const struct diagnostic *gap);

/* "3% of samples have no name: nginx is stripped." The caller frees it. */
char *advice_finding(const struct diagnostic *gap, const struct event_info *info);

/* Whole sentences. The caller frees them. */
char *advice_cure(const struct diagnostic *gap, const struct event_info *info);
