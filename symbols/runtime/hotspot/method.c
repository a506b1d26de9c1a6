#include "symbols/runtime/hotspot/method.h"

#include "symbols/runtime/hotspot/names.h"
#include "symbols/runtime/hotspot/numbers.h"

#define SYMBOL_BYTES_MAX 4096
#define LINE_TABLE_BYTES_MAX (256 << 10)
#define OVERLOADS_MAX 256 /* on each side of a method */
#define SUPERCLASSES_MAX 64
#define CACHE_BYTES_MAX (8 << 20)

#define HAS_LINE_TABLE 1 /* in the flags of a ConstMethod */
#define LONG_LINE_ENTRY 0xff

/* What a ConstMethod has. */
struct declared_method {
	uint64_t constant, pool;
	uint64_t name, descriptor; /* their Symbols */
	uint64_t length;	   /* with the bytecodes and the tables after them */
	uint32_t code_size;
	bool has_lines;
};

struct method_entry {
	struct vm_entry entry;
	struct hotspot_method *method;
	uint64_t stable_since;
};

struct reader {
	const struct hotspot_jvm *jvm;
	const struct hotspot_layout *at;
	struct process_memory *memory;
};

static uint64_t read_u64(const struct reader *reader, uint64_t address)
{
	return process_memory_u64(reader->memory, address);
}

/* For a field of 1 or 2 bytes. */
static uint32_t read_small(const struct reader *reader, uint64_t address, size_t size)
{
	uint32_t value = 0;

	return process_memory_read(reader->memory, address, &value, size) ? value : 0;
}

static char *read_symbol(const struct reader *reader, uint64_t symbol)
{
	uint32_t length = symbol ? read_small(reader, symbol + reader->at->symbol.length, 2) : 0;
	g_autofree char *text = NULL;

	if (!length || length > SYMBOL_BYTES_MAX)
		return NULL;
	text = process_memory_dup(reader->memory, symbol + reader->at->symbol.body, length);
	if (!text || strlen(text) != length)
		return NULL;
	java_text_to_utf8(text);
	return g_steal_pointer(&text);
}

static uint64_t pool_symbol(const struct reader *reader, uint64_t pool, uint64_t index)
{
	return index ? read_u64(reader, pool + reader->at->pool.size + index * sizeof(uint64_t))
		     : 0;
}

static bool read_declared(const struct reader *reader, uint64_t constant,
			  struct declared_method *method)
{
	const struct hotspot_layout *at = reader->at;
	struct hotspot_object copy = {};

	if (!process_memory_read(reader->memory, constant, copy.bytes, at->constant.size))
		return false;
	method->constant = constant;
	method->pool = hotspot_field(copy.bytes, at->constant.pool, 8);
	method->name =
		pool_symbol(reader, method->pool, hotspot_field(copy.bytes, at->constant.name, 2));
	method->descriptor = pool_symbol(reader, method->pool,
					 hotspot_field(copy.bytes, at->constant.signature, 2));
	method->length = hotspot_field(copy.bytes, at->constant.length, 4) * sizeof(uint64_t);
	method->code_size = hotspot_field(copy.bytes, at->constant.code_size, 2);
	method->has_lines = hotspot_field(copy.bytes, at->constant.flags, 1) & HAS_LINE_TABLE;
	return method->name && method->length >= at->constant.size + method->code_size;
}

/* The descriptors of the class's other methods of that name, which the JVM keeps side by side. */
static GPtrArray *read_overloads(const struct reader *reader, uint64_t klass, uint64_t address,
				 uint64_t name)
{
	const struct hotspot_layout *at = reader->at;
	uint64_t array = read_u64(reader, klass + at->klass.methods);
	uint32_t count = read_small(reader, array, 2), own = 0;
	g_autofree uint64_t *methods = process_memory_dup(
		reader->memory, array + at->klass.method_elements, count * sizeof(uint64_t));
	GPtrArray *descriptors = g_ptr_array_new_with_free_func(g_free);

	while (methods && own < count && methods[own] != address)
		own++;
	for (int side = -1; methods && own < count && side <= 1; side += 2) {
		for (int distance = 1; distance <= OVERLOADS_MAX; distance++) {
			uint32_t i = own + side * distance;
			struct declared_method other;
			char *descriptor;

			if (i >= count ||
			    !read_declared(reader,
					   read_u64(reader, methods[i] + at->method.constant),
					   &other) ||
			    other.name != name ||
			    !(descriptor = read_symbol(reader, other.descriptor)))
				break;
			g_ptr_array_add(descriptors, descriptor);
		}
	}
	return descriptors;
}

static bool parameters_equal(const char *left, const char *right, bool qualified)
{
	g_autoptr(GString) a = g_string_new(NULL), b = g_string_new(NULL);

	java_append_parameters(a, left, qualified);
	java_append_parameters(b, right, qualified);
	return g_string_equal(a, b);
}

/*
 * As much as tells a method from its overloads. A bridge that differs only in its result is none.
 */
static void append_distinction(GString *name, const char *descriptor, const GPtrArray *overloads)
{
	bool is_overloaded = false, qualified = false;

	for (unsigned int i = 0; i < overloads->len; i++) {
		if (parameters_equal(descriptor, overloads->pdata[i], true))
			continue;
		is_overloaded = true;
		qualified |= parameters_equal(descriptor, overloads->pdata[i], false);
	}
	if (is_overloaded)
		java_append_parameters(name, descriptor, qualified);
}

static char *read_name(const struct reader *reader, uint64_t address,
		       const struct declared_method *method, uint64_t klass, const char *class)
{
	g_autofree char *bare = read_symbol(reader, method->name);
	g_autofree char *descriptor = read_symbol(reader, method->descriptor);
	g_autoptr(GPtrArray) overloads = NULL;
	GString *name;

	if (!bare || !descriptor || *descriptor != '(')
		return NULL;
	overloads = read_overloads(reader, klass, address, method->name);
	name = g_string_new(NULL);
	java_append_method(name, class, bare);
	append_distinction(name, descriptor, overloads);
	return g_string_free(name, false);
}

static char *read_file(const struct reader *reader, uint64_t pool, uint64_t klass,
		       const char *class)
{
	const struct hotspot_layout *at = reader->at;
	uint64_t field = at->pool.source_file != HOTSPOT_ABSENT ? pool + at->pool.source_file
								: klass + at->klass.source_file;
	g_autofree char *file =
		read_symbol(reader, pool_symbol(reader, pool, read_small(reader, field, 2)));

	return file ? java_source_path(class, file) : NULL;
}

/* That of Object, or 0. */
static uint64_t find_boot_loader(const struct reader *reader, uint64_t klass)
{
	const struct hotspot_layout *at = reader->at;
	g_autofree char *name = NULL;
	uint64_t super;

	for (int i = 0; i < SUPERCLASSES_MAX && (super = read_u64(reader, klass + at->klass.super));
	     i++)
		klass = super;
	name = read_symbol(reader, read_u64(reader, klass + at->klass.name));
	return g_strcmp0(name, "java/lang/Object") ? 0 : read_u64(reader, klass + at->klass.loader);
}

/*
 * Whether the class is of one of the three built-in loaders. The boot loader has no object. The
 * tables do not tell where a loader's name is, but it is last, or before an id for Flight Recorder.
 * Any other loader's name ends in a hash, so no other can pass for these.
 */
static bool is_permanent(const struct reader *reader, uint64_t klass)
{
	const struct hotspot_layout *at = reader->at;
	uint64_t loader = read_u64(reader, klass + at->klass.loader);

	if (at->loader.is_for_one_class == HOTSPOT_ABSENT ||
	    read_small(reader, loader + at->loader.is_for_one_class, 1))
		return false;
	if (!read_u64(reader, loader + at->loader.object))
		return loader && loader == find_boot_loader(reader, klass);
	for (uint64_t back = 2; back; back--) {
		g_autofree char *name =
			read_symbol(reader, read_u64(reader, loader + at->loader.size -
								     back * sizeof(uint64_t)));

		if (name && (!strcmp(name, "'app'") || !strcmp(name, "'platform'")))
			return true;
	}
	return false;
}

/* An operand may pass for a call. The last two are what the JVM rewrites some calls to. */
static bool may_call(const struct reader *reader, const struct hotspot_method *method)
{
	static const uint8_t invokes[] = { 0xb6, 0xb7, 0xb8, 0xb9, 0xba, 0xe3, 0xe9 };
	g_autofree uint8_t *code =
		process_memory_dup(reader->memory, method->code, method->code_size);

	for (size_t i = 0; code && i < sizeof(invokes); i++)
		if (memchr(code, invokes[i], method->code_size))
			return true;
	return !code;
}

static int compare_lines(const void *left, const void *right)
{
	const struct hotspot_line *a = left, *b = right;

	return a->bci - b->bci;
}

static GArray *read_lines(const struct reader *reader, const struct declared_method *method)
{
	uint64_t offset = reader->at->constant.size + method->code_size;
	struct cursor table = { .size = MIN(method->length - offset, LINE_TABLE_BYTES_MAX) };
	GArray *lines = g_array_new(false, false, sizeof(struct hotspot_line));
	g_autofree uint8_t *bytes = NULL;
	struct hotspot_line last = {};

	if (!method->has_lines)
		return lines;
	table.bytes = bytes =
		process_memory_dup(reader->memory, method->constant + offset, table.size);
	for (uint8_t step; bytes && (step = cursor_unsigned(&table, 1));) {
		if (step == LONG_LINE_ENTRY) {
			last.bci += hotspot_signed(&table, reader->jvm->version);
			last.line += hotspot_signed(&table, reader->jvm->version);
		} else {
			last.bci += step >> 3;
			last.line += step & 7;
		}
		g_array_append_val(lines, last);
	}
	if (table.failed)
		g_array_set_size(lines, 0);
	g_array_sort(lines, compare_lines);
	return lines;
}

static struct hotspot_method *read_method(const struct reader *reader, uint64_t address,
					  uint64_t constant)
{
	g_autofree char *class = NULL;
	g_autoptr(GArray) lines = NULL;
	struct declared_method declared;
	struct hotspot_method *method;
	uint64_t klass;
	size_t size;
	char *name;

	if (!read_declared(reader, constant, &declared))
		return NULL;
	klass = read_u64(reader, declared.pool + reader->at->pool.holder);
	class = read_symbol(reader, read_u64(reader, klass + reader->at->klass.name));
	if (!class || !(name = read_name(reader, address, &declared, klass, class)))
		return NULL;
	lines = read_lines(reader, &declared);
	size = sizeof(*method) + lines->len * sizeof(struct hotspot_line);
	method = g_atomic_rc_box_alloc0(size);
	method->name = name;
	method->file = read_file(reader, declared.pool, klass, class);
	method->constant = constant;
	method->code = constant + reader->at->constant.size;
	method->code_size = declared.code_size;
	method->may_call = may_call(reader, method);
	method->is_permanent = is_permanent(reader, klass);
	method->bytes = size + strlen(name) + strlen(method->file ?: "");
	method->line_count = lines->len;
	for (uint32_t i = 0; i < lines->len; i++)
		method->lines[i] = g_array_index(lines, struct hotspot_line, i);
	method->first_line = hotspot_method_line(method, -1);
	return method;
}

static void method_clear(void *data)
{
	struct hotspot_method *method = data;

	g_free(method->name);
	g_free(method->file);
}

void hotspot_method_unref(void *method)
{
	if (method)
		g_atomic_rc_box_release_full(method, method_clear);
}

/* The part of a ConstMethod that ends with its sizes and the indexes of its name and descriptor. */
static bool read_identity(const struct reader *reader, uint64_t constant,
			  struct vm_witness *identity)
{
	uint64_t end = reader->at->constant.signature + sizeof(uint16_t);

	*identity = (struct vm_witness){ .size = MIN(end, VM_WITNESS_BYTES) };
	identity->address = constant + end - identity->size;
	return process_memory_read(reader->memory, identity->address, identity->bytes,
				   identity->size);
}

void hotspot_methods_begin(struct hotspot_jvm *jvm, struct process_memory *memory, uint64_t time)
{
	uint64_t since = hotspot_methods_stable_since(jvm, memory);

	jvm->may_meet_unloaded = time < since;
	if (since == jvm->methods_since && jvm->method_bytes < CACHE_BYTES_MAX)
		return;
	g_hash_table_remove_all(jvm->methods);
	jvm->method_bytes = 0;
	jvm->methods_since = since;
}

/*
 * An unloaded method looks alive until its memory is reused, which no counter shows. Only a sample
 * since the last unloading proves that it is alive, and so that it can be kept.
 */
static bool may_be_unloaded(const struct hotspot_jvm *jvm, const struct hotspot_method *method)
{
	return jvm->may_meet_unloaded && !method->is_permanent;
}

/* A class that is redefined frees its methods too, so one from the cache is compared first. */
struct hotspot_method *hotspot_method_get(struct hotspot_jvm *jvm, struct process_memory *memory,
					  uint64_t address)
{
	const struct reader reader = { jvm, &jvm->at, memory };
	struct hotspot_method *method =
		g_hash_table_lookup(jvm->methods, GSIZE_TO_POINTER(address));
	uint64_t constant = read_u64(&reader, address + jvm->at.method.constant);
	struct vm_witness identity;

	if (!constant || !read_identity(&reader, constant, &identity))
		return NULL;
	if (method && method->constant == constant &&
	    !memcmp(method->identity.bytes, identity.bytes, identity.size))
		return g_atomic_rc_box_acquire(method);
	method = read_method(&reader, address, constant);
	/* A read that failed for the allowance would leave it without its file or parameters. */
	if (!method || process_memory_is_throttled(memory)) {
		hotspot_method_unref(method);
		return NULL;
	}
	method->identity = identity;
	if (may_be_unloaded(jvm, method) || (!method->is_permanent && !jvm->has_counters))
		return method;
	jvm->method_bytes += method->bytes;
	g_hash_table_insert(jvm->methods, GSIZE_TO_POINTER(address), method);
	return g_atomic_rc_box_acquire(method);
}

static void entry_free(struct vm_entry *entry)
{
	hotspot_method_unref(((struct method_entry *)entry)->method);
	g_free(entry);
}

/*
 * A class can be replaced by one that differs only in its name, at the very same addresses. So a
 * method that can be unloaded is read again whenever any class was. The count of collections, which
 * stands in for that of classes, misses the end of a concurrent one; then a new loader tells.
 */
static bool witness_unloading(struct vm_entry *entry, const struct hotspot_jvm *jvm,
			      struct process_memory *memory)
{
	return vm_entry_witness(entry, memory, jvm->unloadings.address, sizeof(uint32_t)) &&
	       (jvm->has_counters ||
		vm_entry_witness(entry, memory, jvm->at.loader.newest, sizeof(uint64_t)));
}

struct vm_entry *hotspot_method_read(struct hotspot_jvm *jvm, struct process_memory *memory,
				     uint64_t address)
{
	struct method_entry read = { .entry.free = entry_free };

	process_memory_keep_pages(memory);
	read.method = hotspot_method_get(jvm, memory, address);
	process_memory_drop_pages(memory);
	if (!read.method)
		return NULL;
	read.entry.bytes = sizeof(read) + read.method->bytes;
	read.entry.witnesses[read.entry.witness_count++] = read.method->identity;
	if (may_be_unloaded(jvm, read.method) ||
	    (!read.method->is_permanent && !witness_unloading(&read.entry, jvm, memory)) ||
	    hotspot_methods_stable_since(jvm, memory) != jvm->methods_since) {
		hotspot_method_unref(read.method);
		return NULL;
	}
	read.stable_since = jvm->methods_since;
	return g_memdup2(&read, sizeof(read));
}

uint32_t hotspot_method_line(const struct hotspot_method *method, int32_t bci)
{
	uint32_t low = 0, high = method->line_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (method->lines[middle].bci <= MAX(bci, 0))
			low = middle + 1;
		else
			high = middle;
	}
	return low ? method->lines[low - 1].line : 0;
}

void hotspot_emit_method(struct vm_walk *walk, const struct hotspot_method *method, uint32_t line,
			 bool hides_inlined)
{
	vm_emit(walk, &(struct source_frame){ .name = method->name,
					      .file = method->file,
					      .line = line,
					      .first_line = method->first_line,
					      .hides_inlined = hides_inlined && method->may_call });
}

const struct hotspot_method *hotspot_method_at(struct vm_walk *walk, uint64_t address)
{
	const struct method_entry *found = NULL;

	if (address && address % sizeof(uint64_t) == 0)
		found = (const struct method_entry *)vm_lookup(
			walk, (struct vm_key){ .kind = HOTSPOT_KEY_METHOD,
					       .address = address,
					       .hints = { walk->time } });
	return found && walk->time >= found->stable_since ? found->method : NULL;
}

/* A native method has no bytecodes, and its frame has 0 or the place where they would be. */
static bool has_bcp(const struct hotspot_method *method, uint64_t bcp)
{
	return bcp - method->code < MAX(method->code_size, 1);
}

bool hotspot_emit_interpreted(struct vm_walk *walk, uint64_t address, uint64_t saved_bcp,
			      uint64_t live_bcp)
{
	const struct hotspot_method *method = hotspot_method_at(walk, address);
	uint64_t bcp;

	if (!method || (saved_bcp && !has_bcp(method, saved_bcp)))
		return false;
	bcp = has_bcp(method, live_bcp) ? live_bcp : saved_bcp;
	hotspot_emit_method(walk, method,
			    hotspot_method_line(method, bcp ? (int32_t)(bcp - method->code) : -1),
			    false);
	return true;
}
