/*
 * Puts a diagnostic into words: what is missing, why, and how to fix it. The screen and the reports
 * both use them. The texts hold raw names, which must be escaped. Any thread.
 */
#pragma once

#include "live/query/diagnostics.h"

/* Whether to warn: it affects at least 1% of the samples and 10, and will not pass by itself. */
bool advice_matters(const struct diagnostic *problem);

/* "3% of samples have no name: nginx is stripped." The caller frees it. */
char *advice_finding(const struct diagnostic *problem, const struct event_info *info);

/* Whole sentences. The caller frees them. */
char *advice_cure(const struct diagnostic *problem, const struct event_info *info);
