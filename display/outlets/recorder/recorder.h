/*
 * The recorder is the outlet of --record. It cuts the history into files, and those into pieces
 * for the scribe, and tells the user when they do not reach the disk. Display thread.
 */
#pragma once

#include "display/outlets/outlet.h"

extern const struct outlet_class recorder_outlet;
