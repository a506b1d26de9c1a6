/* Fingerprints find a profile that is given twice, whatever its name and encoding. Any thread. */
#pragma once

#include "live/archive/document.h"

/* Of its times and samples. It does not depend on their order, or on how they are grouped. */
uint64_t fingerprint_document(const struct document *document);

/* Extends any hash. `text` may be NULL. */
uint64_t fingerprint_add_text(uint64_t hash, const char *text);
