/* A library to preload. Compressing makes the file "deflating", and never ends. */
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

int deflate(z_streamp strm __attribute__((unused)), int flush __attribute__((unused)))
{
	close(creat("deflating", 0600));
	for (;;)
		pause();
}
