/* One interval's annotation, printed. Parts without heat are left out. Display thread. */
#pragma once

#include "display/text/annotate_listing.h"

void annotation_print_text(GString *out, const struct event_info *info,
			   const struct annotation *annotation);
void annotation_print_json(GString *out, const struct event_info *info,
			   const struct annotation *annotation);
