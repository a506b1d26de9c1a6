/* Chooses the lines that a part of a script shows, and counts their samples. Display thread. */
#pragma once

#include "live/query/annotate/annotation.h"

/* For a part whose request has its lines. Returns whether the part shows other lines now. */
bool script_lines_count(struct code_part *part);
