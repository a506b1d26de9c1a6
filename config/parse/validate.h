/*
 * Each option is parsed alone. Settling then judges them together, and fills in the settings that
 * follow from others. Main thread.
 */
#pragma once

#include "config/parse/settings_builder.h"

/* Once, after the last layer has been read. */
bool validate_settings(struct settings_builder *builder, GError **error);
