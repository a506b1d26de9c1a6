/*
 * A conflict is two options that cannot both hold. Within one layer it is an error; across layers
 * the later one wins. Main thread.
 */
#pragma once

#include "config/parse/settings_builder.h"

bool conflicts_resolve(struct settings_builder *builder, GError **error);
