/* The values of --keep and --trigger. Main thread, at start-up. */
#pragma once

#include "config/parse/option_values.h"

extern const struct value_type value_keep;    /* struct keep_limit */
extern const struct value_type value_trigger; /* struct trigger_rule */
