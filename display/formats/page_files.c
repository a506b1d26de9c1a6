#include "display/formats/page_files.h"

#define FILE_OF(name) ".incbin \"display/formats/page/" name "\"\n"
#define EMBED(symbol, files)                                                     \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files \
		".byte 0\n.popsection")

EMBED(page_body, FILE_OF("body.html"));
EMBED(page_style, FILE_OF("style.css") FILE_OF("time.css"));

/* clang-format off */
EMBED(page_script,
      FILE_OF("dom.js")
      FILE_OF("model.js")
      FILE_OF("state.js")
      FILE_OF("figures.js")
      FILE_OF("pattern.js")
      FILE_OF("search.js")
      FILE_OF("branches.js")
      FILE_OF("colours.js")
      FILE_OF("graph.js")
      FILE_OF("table.js")
      FILE_OF("context.js")
      FILE_OF("flame_view.js")
      FILE_OF("functions_view.js")
      FILE_OF("callers_view.js")
      FILE_OF("range.js")
      FILE_OF("timeline.js")
      FILE_OF("time.js")
      FILE_OF("follow.js")
      FILE_OF("folded.js")
      FILE_OF("protobuf.js")
      FILE_OF("pprof.js")
      FILE_OF("download.js")
      FILE_OF("main.js"));
/* clang-format on */
