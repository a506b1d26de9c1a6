/* What the entries of a config file mean to ktop. Main thread. */
#pragma once

#include "config/draft.h"
#include "config/file/perfconfig.h"

/* A bad value is an error, a mistyped key a warning, and another program's key nothing. */
bool keys_assign(struct draft *draft, const struct perfconfig_entry *entry,
		 const struct origin *origin, GError **error);
