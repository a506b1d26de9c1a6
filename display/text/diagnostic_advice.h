/*
 * Puts a diagnostic into words: what is missing, why, and how to fix it. The screen and the reports
 * both use them. The texts hold raw names, which must be escaped. Any thread.
 */
#pragma once

#include "config/base/file_package.h"
#include "live/query/diagnostics.h"

/* The part of a profile that a problem spoils. */
enum advice_scope {
	ADVICE_SAMPLES, /* every figure */
	ADVICE_NAMES,	/* and lines */
	ADVICE_CALLERS,
};

enum advice_scope advice_scope(const struct diagnostic *problem);

/* Whether to warn: it affects at least 1% of the samples and 10, and will not pass by itself. */
bool advice_matters(const struct diagnostic *problem);

/* "3% of samples have no name: nginx is stripped." The caller frees it. */
char *advice_finding(const struct diagnostic *problem, const struct event_info *info);

/* Whether the cure is better with the package that has the problem's file. */
bool advice_names_package(const struct diagnostic *problem);

/* Of an input that was written with that filter. The caller frees it. */
char *advice_recorded_filter(const char *filter);

/* Whole sentences. `package` may be NULL. The caller frees them. */
char *advice_cure(const struct diagnostic *problem, const struct event_info *info,
		  const struct file_package *package);
