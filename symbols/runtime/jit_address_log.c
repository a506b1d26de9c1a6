#include "symbols/runtime/jit_address_log.h"

#include "symbols/core/demangle.h"
#include "symbols/core/symbolize.h"

#define DSO "[jit]"

/* Pages double in size, as most processes need few entries. The limit is about 130,000 in all. */
#define PAGE_ENTRIES_MIN 64
#define PAGE_ENTRIES_MAX 8192
#define PAGES_MAX 22

/* Each name that an entry has had stays in its page, as the display thread may be reading it. */
#define REVISIONS_MAX 4

struct entry {
	uint64_t address;
	struct time_span sampled;
	uint64_t serial; /* while the table has this serial, a new sample gets the same name */
	struct module *module;
	const char *_Atomic name;
	const struct jit_body *_Atomic body;
	bool unsure;
	uint8_t revisions;
};

struct page {
	struct jit_status *status;
	GStringChunk *names;
	GHashTable *bodies; /* each once */
	atomic_uint version;
	uint32_t count;
	uint32_t room;
	struct entry entries[];
};

struct jit_log {
	const struct jit_table *table;
	struct jit_status *status;
	GQueue pages;	     /* modules, oldest first */
	GHashTable *current; /* the newest entry of each address */
};

static void status_clear(void *status)
{
	jitdump_handle_clear(&((struct jit_status *)status)->dump);
}

void jit_status_release(struct jit_status *status)
{
	g_atomic_rc_box_release_full(status, status_clear);
}

static unsigned int page_refresh(struct module *module)
{
	const struct page *page = module->symbolizer_data;

	return page->version * NAME_STATUS_COUNT + page->status->reason;
}

static bool page_pending(const struct module *module)
{
	const struct page *page = module->symbolizer_data;

	if (!page->status->polls_due)
		return false;
	page->status->awaited = true;
	/* Check again: a poll that ended just now may have seen nobody waiting. */
	return page->status->polls_due;
}

static struct frame_name page_look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const struct page *page = module->symbolizer_data;
	const char *name = page->entries[offset].name;
	g_autofree char *plain = NULL;

	if (!name)
		return frame_name_new(NAME_UNKNOWN, DSO, page->status->reason);
	if (demangled && demangle_applies(name))
		plain = demangle(name, true);
	return frame_name_new(plain ?: name, DSO, NAME_FOUND);
}

static void page_release(struct module *module)
{
	struct page *page = module->symbolizer_data;

	jit_status_release(page->status);
	g_hash_table_unref(page->bodies);
	g_string_chunk_free(page->names);
	g_free(page);
}

static const struct symbolizer_ops page_symbolizer = {
	.refresh = page_refresh,
	.pending = page_pending,
	.look_up = page_look_up,
	.release = page_release,
};

static unsigned int body_hash(const void *body)
{
	return ((const struct jit_body *)body)->fingerprint;
}

static gboolean body_equal(const void *a, const void *b)
{
	return jit_body_equal(a, b);
}

static struct module *page_new(struct jit_status *status, uint32_t room)
{
	struct page *page = g_malloc0(sizeof(*page) + room * sizeof(struct entry));
	struct module *module = module_new(MODULE_JIT, DSO);

	page->status = g_atomic_rc_box_acquire(status);
	page->names = g_string_chunk_new(JIT_NAME_MAX);
	page->bodies = g_hash_table_new_full(body_hash, body_equal, g_free, NULL);
	page->room = room;
	module->symbolizer = &page_symbolizer;
	module->symbolizer_data = page;
	return module;
}

struct module *jit_log_blank_page(enum name_status reason)
{
	struct jit_status *status = g_atomic_rc_box_new0(struct jit_status);
	struct module *module = page_new(status, 1);

	status->reason = reason;
	jit_status_release(status);
	return module;
}

struct jit_log *jit_log_new(const struct jit_table *table, struct jit_status *status)
{
	struct jit_log address_log = { table, status, G_QUEUE_INIT, g_hash_table_new(NULL, NULL) };

	return g_memdup2(&address_log, sizeof(address_log));
}

void jit_log_free(struct jit_log *address_log)
{
	g_queue_clear_full(&address_log->pages, (GDestroyNotify)module_unref);
	g_hash_table_unref(address_log->current);
	g_free(address_log);
}

static bool entry_says(const struct entry *entry, struct jit_match answer)
{
	return entry->unsure == answer.unsure && !g_strcmp0(entry->name, answer.name) &&
	       jit_body_equal(entry->body, answer.body);
}

static void entry_write(struct entry *entry, struct jit_match answer)
{
	struct page *page = entry->module->symbolizer_data;

	if (answer.body && !g_hash_table_contains(page->bodies, answer.body))
		g_hash_table_add(page->bodies, g_memdup2(answer.body, sizeof(*answer.body)));
	entry->body = answer.body ? g_hash_table_lookup(page->bodies, answer.body) : NULL;
	entry->unsure = answer.unsure;
	entry->name = answer.name ? g_string_chunk_insert_const(page->names, answer.name) : NULL;
}

static struct entry *add_entry(struct jit_log *address_log, uint64_t address, uint64_t time)
{
	struct module *module = g_queue_peek_tail(&address_log->pages);
	struct page *page = module ? module->symbolizer_data : NULL;
	struct entry *entry;

	if (!page || page->count == page->room) {
		module = page_new(address_log->status,
				  page ? MIN(2 * page->room, PAGE_ENTRIES_MAX) : PAGE_ENTRIES_MIN);
		page = module->symbolizer_data;
		g_queue_push_tail(&address_log->pages, module);
	}
	entry = &page->entries[page->count++];
	entry->address = address;
	entry->sampled = (struct time_span){ time, time };
	entry->module = module;
	g_hash_table_insert(address_log->current, GSIZE_TO_POINTER(address), entry);
	return entry;
}

struct frame jit_log_add(struct jit_log *address_log, uint64_t address, uint64_t time)
{
	const struct jit_progress *progress = jit_table_progress(address_log->table);
	struct entry *entry = g_hash_table_lookup(address_log->current, GSIZE_TO_POINTER(address));
	bool after_all = time >= progress->all_born_by;
	const struct page *page;

	if (!entry || entry->serial != progress->serial || !after_all) {
		struct jit_match answer = jit_table_find(address_log->table, address,
							 (struct time_span){ time, time });

		if (!entry || !entry_says(entry, answer)) {
			entry = add_entry(address_log, address, time);
			entry_write(entry, answer);
		}
		entry->serial = after_all ? progress->serial : UINT64_MAX;
	}
	entry->sampled.first = MIN(entry->sampled.first, time);
	entry->sampled.last = MAX(entry->sampled.last, time);
	page = entry->module->symbolizer_data;
	return (struct frame){ entry->module, entry - page->entries };
}

/* A name is withdrawn only if the JIT reports late that other code was there by then. */
static bool revise_entry(const struct jit_table *table, struct entry *entry)
{
	struct jit_match answer;

	if (entry->unsure ||
	    (entry->name && entry->sampled.last < jit_table_progress(table)->unseen_from))
		return false;
	answer = jit_table_revise(table, entry->address, entry->sampled,
				  (struct jit_match){ .name = entry->name, .body = entry->body });
	if (entry_says(entry, answer))
		return false;
	if (++entry->revisions > REVISIONS_MAX)
		answer = (struct jit_match){ .unsure = true };
	entry_write(entry, answer);
	return true;
}

void jit_log_revise(struct jit_log *address_log)
{
	const struct jit_progress *progress = jit_table_progress(address_log->table);

	if (progress->serial == progress->seen_serial)
		return;
	for (const GList *link = address_log->pages.head; link; link = link->next) {
		struct page *page = ((struct module *)link->data)->symbolizer_data;
		bool changed = false;

		for (uint32_t i = 0; i < page->count; i++)
			changed |= revise_entry(address_log->table, &page->entries[i]);
		page->version += changed;
	}
}

static void drop_page(struct jit_log *address_log, GList *link)
{
	struct module *module = link->data;
	const struct page *page = module->symbolizer_data;

	for (uint32_t i = 0; i < page->count; i++) {
		void *address = GSIZE_TO_POINTER(page->entries[i].address);

		if (g_hash_table_lookup(address_log->current, address) == &page->entries[i])
			g_hash_table_remove(address_log->current, address);
	}
	g_queue_delete_link(&address_log->pages, link);
	module_unref(module);
}

bool jit_log_trim(struct jit_log *address_log)
{
	for (GList *link = address_log->pages.head, *next; link; link = next) {
		const struct module *module = link->data;

		next = link->next;
		if (module->references == 1 || address_log->pages.length > PAGES_MAX)
			drop_page(address_log, link);
	}
	return address_log->pages.length;
}

struct jit_status *jit_status_of(const struct module *page)
{
	return ((const struct page *)page->symbolizer_data)->status;
}

const struct jit_body *jit_log_body(struct frame frame, uint64_t *address)
{
	const struct page *page = frame.module->symbolizer_data;
	const struct entry *entry = &page->entries[frame.offset];
	const struct jit_body *body = entry->body;

	if (body)
		*address = entry->address - body->start + body->born_at;
	return body;
}
