/* Fingerprints find a profile that is given twice, whatever its name and encoding. Any thread. */
#pragma once

#include "live/codec/parsed_profile.h"

/* Of its times and samples. It does not depend on their order, or on how they are grouped. */
uint64_t profile_hash(const struct parsed_profile *profile);

/* Extends any hash. `text` may be NULL. */
uint64_t hash_add_text(uint64_t hash, const char *text);
