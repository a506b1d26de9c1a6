/* Why an address has no source line. Any thread. */
#pragma once

enum line_status {
	LINE_FOUND,
	LINE_LOADING,
	LINE_NO_DWARF,
	LINE_NOT_IN_DWARF,
	LINE_ZSTD, /* only in recordings of earlier releases */
	LINE_NO_SHARED_FILE,
	LINE_BAD_DWARF,
	LINE_KERNEL,
	LINE_GENERATED,
	LINE_NOT_GIVEN,	      /* by an input that has its own names, as pprof does */
	LINE_INTERPRETER,     /* as LINE_NO_DWARF, in an interpreter's binary */
	LINE_INLINING_HIDDEN, /* compiled Java, between the places that the JVM describes */
	LINE_NO_SPLIT_FILE,   /* it has a line, but its inlined functions are in a missing .dwo */
	LINE_TOO_LARGE,	      /* for the bytes that its file stores */
	LINE_NO_MEMORY,	      /* see symbol_memory.h */
	LINE_FILE_CHANGED,    /* large DWARF is read as it is needed */
	LINE_STATUS_COUNT,
};
