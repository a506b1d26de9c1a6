#include "symbols/runtime/script_cache.h"

#include "config/base/clock.h"
#include "config/base/index_map.h"
#include "symbols/runtime/managed_frames.h"

/* A cache starts afresh above these, and takes nothing more above twice as much. */
#define CACHE_BYTES (8 << 20)
#define ALL_CACHES_BYTES (48 << 20)

/* A new line costs twenty times what a known one does, so one process must not bring too many. */
#define NEW_LINES_PER_TRIM (1 << 16)

/* Roughly, with the free slots of the tables. */
#define LINE_BYTES 48
#define SLOT_BYTES 96
#define SHARED_CODE_BYTES 192

/* Code that could not be read so many times is tried again only after a pause. */
#define QUICK_TRIES 3
#define RETRY_PAUSE NSEC_PER_SEC

struct script_store {
	GHashTable *codes; /* struct shared_code, by content */
	struct managed_frames *frames[WALKER_LANGUAGES];
	uint64_t seeds[2]; /* so that a process cannot choose keys that collide */
	size_t bytes;
	unsigned int cache_count;
};

struct shared_code {
	struct script_code script;
	unsigned int references;
	size_t bytes;
};

struct code_slot {
	struct shared_code *code; /* NULL until it has been read */
	uint64_t retry_after;	  /* samples up to this time do not ask for it */
	uint32_t failures;
	bool wanted;
};

struct script_cache {
	struct script_store *store;
	const struct interpreter_ops *ops;
	struct managed_frames *frames;
	struct index_map slot_of; /* by code_key() */
	GArray *slots;
	size_t own_bytes;
	size_t shared_bytes;
	struct script_batch *wanted;

	struct index_map offset_of; /* in `module`, by line_key() */
	struct module *module;
	unsigned int generation; /* of `frames`, when `module` was theirs */
	uint32_t line_count;
	uint32_t new_lines; /* since the last trim */
};

struct code_request {
	uint64_t key;
	struct walker_frame *frame; /* with its text */
	struct script_code script;  /* has no name until it is read */
};

struct script_batch {
	GArray *requests;
	uint64_t read_at;
};

static void script_code_clear(struct script_code *script)
{
	g_free(script->name);
	g_free(script->file);
	g_bytes_unref(script->lines);
	*script = (struct script_code){};
}

static guint code_hash(const void *key)
{
	const struct script_code *code = key;

	return ((g_str_hash(code->name) * 31 + g_str_hash(code->file ?: "")) * 31 +
		(code->lines ? g_bytes_hash(code->lines) : 0)) *
		       31 +
	       code->first_line;
}

static gboolean code_equal(const void *left, const void *right)
{
	const struct script_code *a = left, *b = right;

	return !strcmp(a->name, b->name) && !g_strcmp0(a->file, b->file) &&
	       a->first_line == b->first_line &&
	       (a->lines && b->lines ? g_bytes_equal(a->lines, b->lines) : a->lines == b->lines);
}

struct script_store *script_store_new(void)
{
	struct script_store *store = g_new0(struct script_store, 1);

	store->codes = g_hash_table_new(code_hash, code_equal);
	for (size_t i = 0; i < G_N_ELEMENTS(store->seeds); i++)
		store->seeds[i] = (uint64_t)g_random_int() << 32 | g_random_int();
	return store;
}

void script_store_free(struct script_store *store)
{
	for (size_t i = 0; i < WALKER_LANGUAGES; i++)
		g_clear_pointer(&store->frames[i], managed_frames_free);
	g_hash_table_unref(store->codes);
	g_free(store);
}

/* Returns a reference, or NULL for code that is out of bounds. It may empty `script`. */
static struct shared_code *share_code(struct script_store *store, struct script_code *script)
{
	size_t name = script->name ? strlen(script->name) : 0;
	size_t file = script->file ? strlen(script->file) : 0;
	size_t lines = script->lines ? g_bytes_get_size(script->lines) : 0;
	struct shared_code *code;

	if (!name || name > SCRIPT_NAME_MAX || file > SCRIPT_FILE_MAX || lines > SCRIPT_LINES_MAX)
		return NULL;
	code = g_hash_table_lookup(store->codes, script);
	if (!code) {
		code = g_new(struct shared_code, 1);
		*code = (struct shared_code){ *script, 0, SHARED_CODE_BYTES + name + file + lines };
		*script = (struct script_code){};
		g_hash_table_add(store->codes, code);
		store->bytes += code->bytes;
	}
	code->references++;
	return code;
}

static void release_code(struct script_store *store, struct shared_code *code)
{
	if (!code || --code->references)
		return;
	g_hash_table_remove(store->codes, code);
	store->bytes -= code->bytes;
	script_code_clear(&code->script);
	g_free(code);
}

struct script_cache *script_cache_new(struct script_store *store, const struct interpreter_ops *ops)
{
	struct script_cache *cache = g_new0(struct script_cache, 1);

	if (!store->frames[ops->language])
		store->frames[ops->language] = managed_frames_new(ops->name);
	store->cache_count++;
	cache->store = store;
	cache->ops = ops;
	cache->frames = store->frames[ops->language];
	cache->slots = g_array_new(false, true, sizeof(struct code_slot));
	return cache;
}

static void add_own_bytes(struct script_cache *cache, ssize_t bytes)
{
	cache->own_bytes += bytes;
	cache->store->bytes += bytes;
}

static void forget_lines(struct script_cache *cache)
{
	add_own_bytes(cache, -(ssize_t)cache->line_count * LINE_BYTES);
	cache->line_count = 0;
	index_map_clear(&cache->offset_of);
}

static void forget_all(struct script_cache *cache)
{
	forget_lines(cache);
	for (unsigned int i = 0; i < cache->slots->len; i++)
		release_code(cache->store, g_array_index(cache->slots, struct code_slot, i).code);
	g_free(g_array_steal(cache->slots, NULL));
	index_map_clear(&cache->slot_of);
	g_clear_pointer(&cache->wanted, script_batch_free);
	add_own_bytes(cache, -(ssize_t)cache->own_bytes);
	cache->shared_bytes = 0;
}

void script_cache_free(struct script_cache *cache)
{
	forget_all(cache);
	cache->store->cache_count--;
	g_array_unref(cache->slots);
	g_free(cache);
}

/* When all together are too large, only those above their fair share are. */
static bool is_above(const struct script_cache *cache, size_t factor)
{
	const struct script_store *store = cache->store;
	size_t bytes = cache->own_bytes + cache->shared_bytes;

	return bytes > factor * CACHE_BYTES ||
	       (store->bytes > factor * ALL_CACHES_BYTES &&
		bytes > factor * ALL_CACHES_BYTES / store->cache_count);
}

static bool is_full(const struct script_cache *cache)
{
	return is_above(cache, 2);
}

void script_cache_trim(struct script_cache *cache)
{
	cache->new_lines = 0;
	if (is_above(cache, 1))
		forget_all(cache);
}

static inline uint64_t mix(const struct script_store *store, uint64_t one, uint64_t other)
{
	unsigned __int128 product =
		(unsigned __int128)(one ^ store->seeds[0]) * (other ^ store->seeds[1]);

	return product ^ product >> 64;
}

/* Keys are 64-bit hashes. Two in one cache are equal less than once in a billion full caches. */
static inline uint64_t code_key(const struct script_store *store, const struct walker_frame *frame)
{
	const char *text = walker_frame_text(frame);
	uint64_t shape = (uint64_t)frame->text_size << 16 | (frame->flags & -WALKER_FRAME_PRIVATE);
	uint64_t key = mix(store, mix(store, frame->code, frame->identity),
			   mix(store, frame->detail, shape));

	for (size_t at = 0; at < frame->text_size; at += sizeof(uint64_t)) {
		size_t size = MIN(frame->text_size - at, sizeof(uint64_t));
		uint64_t word;

		memcpy(&word, text + at, sizeof(word));
		/* The padding after the text may be anything. */
		key = mix(store, key, GUINT64_FROM_LE(word) << (sizeof(word) - size) * CHAR_BIT);
	}
	return key;
}

static inline uint64_t line_key(const struct script_store *store, uint64_t code,
				const struct walker_frame *frame)
{
	return mix(store, code, mix(store, frame->position, frame->number));
}

static struct code_slot *find_slot(const struct script_cache *cache, uint64_t key)
{
	uint32_t index = index_map_find(&cache->slot_of, key);

	return index == INDEX_NONE ? NULL : &g_array_index(cache->slots, struct code_slot, index);
}

static void fill_slot(struct script_cache *cache, struct code_slot *slot,
		      struct script_code *script)
{
	if (!slot->code && !is_full(cache) && (slot->code = share_code(cache->store, script)))
		cache->shared_bytes += slot->code->bytes;
}

static struct code_slot *add_slot(struct script_cache *cache, uint64_t key,
				  const struct walker_frame *frame)
{
	struct script_code script = {};
	struct code_slot *slot;

	*index_map_at(&cache->slot_of, key) = cache->slots->len;
	g_array_set_size(cache->slots, cache->slots->len + 1);
	add_own_bytes(cache, SLOT_BYTES);
	slot = &g_array_index(cache->slots, struct code_slot, cache->slots->len - 1);
	if (cache->ops->name_code && cache->ops->name_code(frame, &script))
		fill_slot(cache, slot, &script);
	script_code_clear(&script);
	return slot;
}

static void request_clear(void *data)
{
	struct code_request *request = data;

	g_free(request->frame);
	script_code_clear(&request->script);
}

static void request_code(struct script_cache *cache, uint64_t key, const struct walker_frame *frame)
{
	struct code_request request = { .key = key,
					.frame = g_memdup2(frame, walker_frame_size(frame)) };

	if (!cache->wanted) {
		cache->wanted = g_new0(struct script_batch, 1);
		cache->wanted->requests = g_array_new(false, false, sizeof(request));
		g_array_set_clear_func(cache->wanted->requests, request_clear);
	}
	g_array_append_val(cache->wanted->requests, request);
	add_own_bytes(cache, walker_frame_size(frame));
}

/* Offsets are those of one module. */
static void follow_module(struct script_cache *cache)
{
	if (cache->generation == managed_frames_generation(cache->frames))
		return;
	forget_lines(cache);
	cache->generation = managed_frames_generation(cache->frames);
	cache->module = managed_frames_unknown(cache->frames).module;
}

static struct frame add_line(struct script_cache *cache, uint64_t key,
			     const struct script_code *code, const struct walker_frame *frame)
{
	const struct source_frame source = {
		.name = code->name,
		.file = code->file,
		.line = cache->ops->line ? cache->ops->line(code, frame) : frame->position,
		.first_line = code->first_line,
	};
	struct frame named = managed_frames_get(cache->frames, &source);

	follow_module(cache);
	*index_map_at(&cache->offset_of, line_key(cache->store, key, frame)) = named.offset;
	cache->line_count++;
	cache->new_lines++;
	add_own_bytes(cache, LINE_BYTES);
	return named;
}

/* Returns false if the code is still to be read. */
static bool name_new_frame(struct script_cache *cache, uint64_t key,
			   const struct walker_frame *frame, uint64_t time, struct frame *named)
{
	struct code_slot *slot;

	*named = managed_frames_unknown(cache->frames);
	if (is_full(cache) || cache->new_lines == NEW_LINES_PER_TRIM)
		return true;
	slot = find_slot(cache, key) ?: add_slot(cache, key, frame);
	if (slot->code) {
		*named = add_line(cache, key, &slot->code->script, frame);
		return true;
	}
	if (!cache->ops->read_code || time <= slot->retry_after)
		return true;
	if (!slot->wanted)
		request_code(cache, key, frame);
	slot->wanted = true;
	return false;
}

static inline bool name_frame(struct script_cache *cache, const struct walker_frame *frame,
			      uint64_t time, struct frame *named)
{
	uint64_t key = code_key(cache->store, frame);
	uint32_t offset = index_map_find(&cache->offset_of, line_key(cache->store, key, frame));

	if (offset == INDEX_NONE)
		return name_new_frame(cache, key, frame, time, named);
	*named = (struct frame){ cache->module, offset };
	return true;
}

bool script_cache_name(struct script_cache *cache, const struct walker_record *record,
		       uint64_t time, uint32_t limit, struct script_stack *script)
{
	const struct walker_frame *frame = NULL;
	struct loop_call call = {};
	bool ready = true, in_call = false;

	follow_module(cache);
	script->depth = script->call_count = 0;
	script->end = record->end;
	script->may_lack_calls = record->flags & WALKER_RECORD_MAY_LACK_CALLS;
	while ((frame = walker_record_next(record, frame))) {
		bool is_function = !(frame->flags & WALKER_FRAME_MARKER);

		if ((is_function && script->depth == MIN(limit, WALKER_MAX_FRAMES)) ||
		    script->call_count == WALKER_MAX_FRAMES) {
			script->end = WALKER_CUT;
			break;
		}
		if (is_function)
			ready &= name_frame(cache, frame, time, &script->frames[script->depth++]);
		call = (struct loop_call){ frame->native_sp ?: call.native_sp, script->depth };
		in_call |= is_function;
		if (frame->flags & WALKER_FRAME_ENTRY) {
			script->calls[script->call_count++] = call;
			call.native_sp = 0;
			in_call = false;
		}
	}
	if (in_call)
		script->calls[script->call_count++] = call;
	return ready;
}

struct script_batch *script_cache_take_batch(struct script_cache *cache)
{
	return g_steal_pointer(&cache->wanted);
}

void script_batch_read(struct script_batch *batch, struct interpreter_process *process)
{
	size_t bytes = 0;

	batch->read_at = clock_now();
	for (unsigned int i = 0; i < batch->requests->len && bytes < CACHE_BYTES; i++) {
		struct code_request *request =
			&g_array_index(batch->requests, struct code_request, i);
		struct script_code *script = &request->script;
		struct script_code fresh = {};

		if (!script->file &&
		    process->binary->ops->read_code(process, request->frame, &fresh)) {
			script_code_clear(script);
			*script = fresh;
		} else {
			script_code_clear(&fresh);
		}
		bytes += strlen(script->name ?: "") + strlen(script->file ?: "") +
			 (script->lines ? g_bytes_get_size(script->lines) : 0);
	}
}

void script_cache_add_batch(struct script_cache *cache, struct script_batch *batch)
{
	for (unsigned int i = 0; i < batch->requests->len; i++) {
		struct code_request *request =
			&g_array_index(batch->requests, struct code_request, i);
		struct code_slot *slot = find_slot(cache, request->key);

		if (!slot)
			continue;
		fill_slot(cache, slot, &request->script);
		slot->wanted = false;
		if (!slot->code)
			slot->retry_after =
				batch->read_at + (++slot->failures < QUICK_TRIES ? 0 : RETRY_PAUSE);
	}
	script_batch_free(batch);
}

void script_batch_free(struct script_batch *batch)
{
	g_array_unref(batch->requests);
	g_free(batch);
}
