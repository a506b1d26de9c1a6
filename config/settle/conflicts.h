/*
 * A conflict is two options that cannot both hold. Within one layer it is an error; across layers
 * the later one wins. Main thread.
 */
#pragma once

#include "config/draft.h"

bool conflicts_settle(struct draft *draft, GError **error);
