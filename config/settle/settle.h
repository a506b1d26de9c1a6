/*
 * Each option is parsed alone. Settling then judges them together, and fills in the settings that
 * follow from others. Main thread.
 */
#pragma once

#include "config/draft.h"

/* Once, after the last layer has been read. */
bool settle_draft(struct draft *draft, GError **error);
