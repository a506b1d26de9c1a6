#include "live/source/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "config/base/errors.h"
#include "config/base/perf_folder.h"

static bool fail(GError **error, const char *name)
{
	return errno_error(error, errno, "cannot read %s: %s", name, g_strerror(errno));
}

/* The file with the header, if the folder is one that perf record wrote; or -1. */
static int open_perf_header(const char *folder)
{
	g_autofree char *path = g_build_filename(folder, PERF_FOLDER_DATA, NULL);
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint8_t magic[PERF_DATA_MAGIC_SIZE];

	if (fd < 0 ||
	    (pread(fd, magic, sizeof(magic), 0) == sizeof(magic) && perf_data_has_magic(magic)))
		return fd;
	close(fd);
	return -1;
}

bool input_open(struct input_file *input, const char *path, GError **error)
{
	bool standard = !strcmp(path, "-");
	struct stat status = {};
	int perf_header = standard ? -1 : open_perf_header(path);
	ssize_t got = 1;

	*input = (struct input_file){ .path = path, .name = standard ? "standard input" : path };
	if (standard)
		input->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		input->fd = perf_header >= 0 ? perf_header : open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0)
		return fail(error, path);
	fstat(input->fd, &status);
	input->is_folder = S_ISDIR(status.st_mode) && !standard;
	input->is_file = S_ISREG(status.st_mode) && !standard;
	while (!input->is_folder && got > 0 && input->head_size < sizeof(input->head)) {
		got = read(input->fd, input->head + input->head_size,
			   sizeof(input->head) - input->head_size);
		input->head_size += MAX(got, 0);
	}
	if (got < 0) {
		fail(error, input->name);
		close(input->fd);
	}
	return got >= 0;
}

bool input_is_folded(const char *path)
{
	gzFile file = strcmp(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR)
			      ? gzopen(path, "re")
			      : NULL;
	uint8_t head[4096];
	int size;

	if (!file)
		return false;
	size = gzread(file, head, sizeof(head));
	gzclose(file);
	/* The other file types have control bytes near their start, and text has none. */
	for (int i = 0; i < size; i++)
		if (head[i] < '\t')
			return false;
	return size > 0;
}
