#include "mmap_ring/bpf/sample_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "config/base/errors.h"
#include "config/base/fd.h"
#include "mmap_ring/bpf/refusal.h"
#include "mmap_ring/sys/cpus.h"

#define ENTRY_PROGRAM "ktop_sample"
#define ITERATOR_PROGRAM "ktop_threads"

struct sample_program {
	GBytes *bytes;
	struct bpf_object *object; /* has the entry program, and owns the maps */
	int processes, handlers;
	struct ring_stub_maps stub_maps;
	int iterator; /* its link; 0 before it is loaded, and -errno if that failed */
};

/* G_MESSAGES_DEBUG=all shows why the verifier refused a program. */
G_GNUC_PRINTF(2, 0)
static int log_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_WARN)
		g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, arguments);
	return 0;
}

static bool refuse(GError **error, int code)
{
	return errno_error(error, code, "%s", refusal_of_load(code));
}

/* The object's only constant is the pid namespace. */
static int prepare_map(struct bpf_map *map, const struct bpf_object *owner)
{
	uint32_t namespace = machine_pid_namespace();

	if (bpf_map__is_internal(map))
		return g_str_has_suffix(bpf_map__name(map), ".rodata")
			       ? bpf_map__set_initial_value(map, &namespace, sizeof(namespace))
			       : 0;
	if (owner)
		return bpf_map__reuse_fd(
			map, bpf_object__find_map_fd_by_name(owner, bpf_map__name(map)));
	if (bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY)
		return bpf_map__set_max_entries(map, OUTPUTS_PER_CPU * libbpf_num_possible_cpus());
	return 0;
}

/* Loads one program of the object, with the maps of `owner` if there is one. */
static struct bpf_object *load_program(GBytes *bytes, const char *name,
				       const struct bpf_object *owner, GError **error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "ktop");
	struct bpf_object *object = bpf_object__open_mem(g_bytes_get_data(bytes, NULL),
							 g_bytes_get_size(bytes), &options);
	struct bpf_program *each;
	struct bpf_map *map;
	int result = 0;

	if (!object) {
		refuse(error, errno);
		return NULL;
	}
	bpf_object__for_each_program(each, object)
		bpf_program__set_autoload(each, g_str_equal(bpf_program__name(each), name));
	bpf_object__for_each_map(map, object)
		result = result ?: prepare_map(map, owner);
	result = result ?: bpf_object__load(object);
	if (!result)
		return object;
	bpf_object__close(object);
	refuse(error, -result);
	return NULL;
}

static int program_fd(const struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

/* A stub can reach the entry program only through a map. Returns its descriptor or -errno. */
static int map_entry_program(const struct bpf_object *object)
{
	const int slot = 0, entry = program_fd(object, ENTRY_PROGRAM);
	int map = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "ktop_entry", sizeof(slot), sizeof(entry),
				 1, NULL);
	int result = map < 0 ? 0 : bpf_map_update_elem(map, &slot, &entry, BPF_ANY);

	if (result)
		close(map);
	return result ?: map;
}

struct sample_program *sample_program_load(GBytes *bytes, GError **error)
{
	struct sample_program *program;
	struct bpf_object *object;
	struct utsname system;

	uname(&system);
	if (refusal_of_kernel(&system)) {
		errno_error(error, ENOSYS, "%s", refusal_of_kernel(&system));
		return NULL;
	}
	libbpf_set_print(log_warning);
	object = load_program(bytes, ENTRY_PROGRAM, NULL, error);
	if (!object)
		return NULL;

	program = g_new(struct sample_program, 1);
	*program = (struct sample_program){
		.bytes = g_bytes_ref(bytes),
		.object = object,
		.processes = bpf_object__find_map_fd_by_name(object, "ktop_processes"),
		.handlers = bpf_object__find_map_fd_by_name(object, "ktop_handlers"),
		.stub_maps.output = bpf_object__find_map_fd_by_name(object, "ktop_output"),
		.stub_maps.outputs = bpf_object__find_map_fd_by_name(object, "ktop_outputs"),
		.stub_maps.next = map_entry_program(object),
	};
	if (program->stub_maps.next >= 0)
		return program;
	refuse(error, -program->stub_maps.next);
	sample_program_free(program);
	return NULL;
}

void sample_program_free(struct sample_program *program)
{
	if (!program)
		return;
	if (program->stub_maps.next >= 0)
		close(program->stub_maps.next);
	if (program->iterator > 0)
		close(program->iterator);
	bpf_object__close(program->object);
	g_bytes_unref(program->bytes);
	g_free(program);
}

bool sample_program_load_handler(struct sample_program *program, unsigned int slot,
				 const char *name, GError **error)
{
	struct bpf_object *object;
	uint32_t id;
	int fd, result;

	if (!bpf_map_lookup_elem(program->handlers, &slot, &id))
		return true;
	object = load_program(program->bytes, name, program->object, error);
	if (!object)
		return false;

	/* From here on the slot holds the program. */
	fd = program_fd(object, name);
	result = bpf_map_update_elem(program->handlers, &slot, &fd, BPF_ANY);
	bpf_object__close(object);
	return !result || refuse(error, -result);
}

int sample_program_load_stub(const struct sample_program *program, unsigned int channel, bool marks)
{
	return ring_stub_load(&program->stub_maps, channel, marks);
}

bool sample_program_set_output(struct sample_program *program, unsigned int index, int fd)
{
	if (fd >= 0)
		return !bpf_map_update_elem(program->stub_maps.outputs, &index, &fd, BPF_ANY);
	return !bpf_map_delete_elem(program->stub_maps.outputs, &index) || errno == ENOENT;
}

static int link_iterator(const struct sample_program *program)
{
	struct bpf_object *object =
		load_program(program->bytes, ITERATOR_PROGRAM, program->object, NULL);
	int link;

	if (!object)
		return -EINVAL;
	link = bpf_link_create(program_fd(object, ITERATOR_PROGRAM), 0, BPF_TRACE_ITER, NULL);
	bpf_object__close(object);
	return link;
}

GBytes *sample_program_iterate(struct sample_program *program)
{
	int link = program->iterator = program->iterator ?: link_iterator(program);
	SCOPED_FD int fd = link < 0 ? -1 : bpf_iter_create(link);
	uint8_t buffer[4096];
	GByteArray *bytes;
	ssize_t size;

	if (fd < 0)
		return NULL;
	bytes = g_byte_array_new();
	while ((size = read(fd, buffer, sizeof(buffer))) > 0 || (size && errno == EAGAIN))
		g_byte_array_append(bytes, buffer, MAX(size, 0));
	return g_byte_array_free_to_bytes(bytes);
}

bool sample_program_set_process(struct sample_program *program, pid_t pid, const void *entry)
{
	return !bpf_map_update_elem(program->processes, &pid, entry, BPF_ANY);
}

void sample_program_remove_process(struct sample_program *program, pid_t pid)
{
	bpf_map_delete_elem(program->processes, &pid);
}
