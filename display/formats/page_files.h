/* The files of page/, built into the program. */
#pragma once

extern const char page_body[];
extern const char page_style[];
extern const char page_script[];
