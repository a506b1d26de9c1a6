/* What the entries of a config file mean to ktop. Main thread. */
#pragma once

#include "config/parse/perfconfig_syntax.h"
#include "config/parse/settings_builder.h"

/* A bad value is an error, a mistyped key a warning, and another program's key nothing. */
bool config_key_assign(struct settings_builder *builder, const struct perfconfig_entry *entry,
		       const struct origin *origin, GError **error);
