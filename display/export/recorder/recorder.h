/*
 * The recorder is the outlet of --record. It cuts the history into files, and those into pieces
 * for the scribe, and tells the user when they do not reach the disk. Display thread.
 */
#pragma once

#include "display/export/exporter.h"

extern const struct exporter_ops recorder_exporter;
