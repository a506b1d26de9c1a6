/* Steps through the frames of HotSpot's interpreter, compiled methods and stubs. */
#pragma once

#include "symbols/runtime/hotspot/blob.h"

enum unwind_end hotspot_step(struct vm_walk *walk);
