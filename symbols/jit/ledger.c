#include "symbols/jit/ledger.h"

#include "symbols/names/demangle.h"
#include "symbols/names/naming.h"

#define DSO "[jit]"

/* Pages double in size, as most processes need few lines. In all, about 130,000. */
#define PAGE_LINES_MIN 64
#define PAGE_LINES_MAX 8192
#define PAGES_MAX 22

/* Each name that a line was given stays in its page, as the display may be reading it. */
#define REVISIONS_MAX 4

struct line {
	uint64_t address;
	struct time_span sampled;
	uint64_t serial; /* while the table's is this, a new sample has the same name */
	struct module *module;
	const char *_Atomic name;
	const struct jit_body *_Atomic body;
	bool unsure;
	uint8_t revisions;
};

struct page {
	struct ledger_notice *notice;
	GStringChunk *names;
	GHashTable *bodies; /* each once */
	atomic_uint version;
	uint32_t count;
	uint32_t room;
	struct line lines[];
};

struct ledger {
	const struct jit_table *table;
	struct ledger_notice *notice;
	GQueue pages;	     /* modules, oldest first */
	GHashTable *current; /* the newest line of each address */
};

static void notice_clear(void *notice)
{
	dump_handle_clear(&((struct ledger_notice *)notice)->dump);
}

void ledger_notice_release(struct ledger_notice *notice)
{
	g_atomic_rc_box_release_full(notice, notice_clear);
}

static unsigned int page_refresh(struct module *module)
{
	const struct page *page = module->namer_data;

	return page->version * NAME_GAP_COUNT + page->notice->gap;
}

static bool page_pending(const struct module *module)
{
	const struct page *page = module->namer_data;

	if (!page->notice->polls_due)
		return false;
	page->notice->awaited = true;
	/* Asked again, as a poll that ended just now may have seen nobody waiting. */
	return page->notice->polls_due;
}

static struct code_name page_look_up(const struct module *module, uint64_t offset, bool demangled)
{
	const struct page *page = module->namer_data;
	const char *name = page->lines[offset].name;
	g_autofree char *plain = NULL;

	if (!name)
		return code_name_new(NAME_UNKNOWN, DSO, page->notice->gap);
	if (demangled && demangle_applies(name))
		plain = demangle(name, true);
	return code_name_new(plain ?: name, DSO, NAME_FOUND);
}

static void page_release(struct module *module)
{
	struct page *page = module->namer_data;

	ledger_notice_release(page->notice);
	g_hash_table_unref(page->bodies);
	g_string_chunk_free(page->names);
	g_free(page);
}

static const struct namer page_namer = {
	.refresh = page_refresh,
	.pending = page_pending,
	.look_up = page_look_up,
	.release = page_release,
};

static unsigned int body_hash(const void *body)
{
	return ((const struct jit_body *)body)->print;
}

static gboolean body_equal(const void *a, const void *b)
{
	return jit_body_equal(a, b);
}

static struct module *page_new(struct ledger_notice *notice, uint32_t room)
{
	struct page *page = g_malloc0(sizeof(*page) + room * sizeof(struct line));
	struct module *module = module_new(MODULE_JIT, DSO);

	page->notice = g_atomic_rc_box_acquire(notice);
	page->names = g_string_chunk_new(JIT_NAME_MAX);
	page->bodies = g_hash_table_new_full(body_hash, body_equal, g_free, NULL);
	page->room = room;
	module->namer = &page_namer;
	module->namer_data = page;
	return module;
}

struct module *ledger_blank_page(enum name_gap gap)
{
	struct ledger_notice *notice = g_atomic_rc_box_new0(struct ledger_notice);
	struct module *module = page_new(notice, 1);

	notice->gap = gap;
	ledger_notice_release(notice);
	return module;
}

struct ledger *ledger_new(const struct jit_table *table, struct ledger_notice *notice)
{
	struct ledger ledger = { table, notice, G_QUEUE_INIT, g_hash_table_new(NULL, NULL) };

	return g_memdup2(&ledger, sizeof(ledger));
}

void ledger_free(struct ledger *ledger)
{
	g_queue_clear_full(&ledger->pages, (GDestroyNotify)module_unref);
	g_hash_table_unref(ledger->current);
	g_free(ledger);
}

static bool line_says(const struct line *line, struct jit_answer answer)
{
	return line->unsure == answer.unsure && !g_strcmp0(line->name, answer.name) &&
	       jit_body_equal(line->body, answer.body);
}

static void line_write(struct line *line, struct jit_answer answer)
{
	struct page *page = line->module->namer_data;

	if (answer.body && !g_hash_table_contains(page->bodies, answer.body))
		g_hash_table_add(page->bodies, g_memdup2(answer.body, sizeof(*answer.body)));
	line->body = answer.body ? g_hash_table_lookup(page->bodies, answer.body) : NULL;
	line->unsure = answer.unsure;
	line->name = answer.name ? g_string_chunk_insert_const(page->names, answer.name) : NULL;
}

static struct line *add_line(struct ledger *ledger, uint64_t address, uint64_t time)
{
	struct module *module = g_queue_peek_tail(&ledger->pages);
	struct page *page = module ? module->namer_data : NULL;
	struct line *line;

	if (!page || page->count == page->room) {
		module = page_new(ledger->notice,
				  page ? MIN(2 * page->room, PAGE_LINES_MAX) : PAGE_LINES_MIN);
		page = module->namer_data;
		g_queue_push_tail(&ledger->pages, module);
	}
	line = &page->lines[page->count++];
	line->address = address;
	line->sampled = (struct time_span){ time, time };
	line->module = module;
	g_hash_table_insert(ledger->current, GSIZE_TO_POINTER(address), line);
	return line;
}

struct frame ledger_enter(struct ledger *ledger, uint64_t address, uint64_t time)
{
	const struct jit_progress *progress = jit_table_progress(ledger->table);
	struct line *line = g_hash_table_lookup(ledger->current, GSIZE_TO_POINTER(address));
	bool after_all = time >= progress->settled_at;
	const struct page *page;

	if (!line || line->serial != progress->serial || !after_all) {
		struct jit_answer answer =
			jit_table_find(ledger->table, address, (struct time_span){ time, time });

		if (!line || !line_says(line, answer)) {
			line = add_line(ledger, address, time);
			line_write(line, answer);
		}
		line->serial = after_all ? progress->serial : UINT64_MAX;
	}
	line->sampled.first = MIN(line->sampled.first, time);
	line->sampled.last = MAX(line->sampled.last, time);
	page = line->module->namer_data;
	return (struct frame){ line->module, line - page->lines };
}

/* A name is taken back only if a JIT tells late that it had put other code there by then. */
static bool revise_line(const struct jit_table *table, struct line *line)
{
	struct jit_answer answer;

	if (line->unsure ||
	    (line->name && line->sampled.last < jit_table_progress(table)->news_from))
		return false;
	answer = jit_table_revise(table, line->address, line->sampled,
				  (struct jit_answer){ line->name, false, line->body });
	if (line_says(line, answer))
		return false;
	if (++line->revisions > REVISIONS_MAX)
		answer = (struct jit_answer){ .unsure = true };
	line_write(line, answer);
	return true;
}

void ledger_revise(struct ledger *ledger)
{
	const struct jit_progress *progress = jit_table_progress(ledger->table);

	if (progress->serial == progress->news_serial)
		return;
	for (const GList *link = ledger->pages.head; link; link = link->next) {
		struct page *page = ((struct module *)link->data)->namer_data;
		bool changed = false;

		for (uint32_t i = 0; i < page->count; i++)
			changed |= revise_line(ledger->table, &page->lines[i]);
		page->version += changed;
	}
}

static void drop_page(struct ledger *ledger, GList *link)
{
	struct module *module = link->data;
	const struct page *page = module->namer_data;

	for (uint32_t i = 0; i < page->count; i++) {
		void *address = GSIZE_TO_POINTER(page->lines[i].address);

		if (g_hash_table_lookup(ledger->current, address) == &page->lines[i])
			g_hash_table_remove(ledger->current, address);
	}
	g_queue_delete_link(&ledger->pages, link);
	module_unref(module);
}

bool ledger_trim(struct ledger *ledger)
{
	for (GList *link = ledger->pages.head, *next; link; link = next) {
		const struct module *module = link->data;

		next = link->next;
		if (module->references == 1 || ledger->pages.length > PAGES_MAX)
			drop_page(ledger, link);
	}
	return ledger->pages.length;
}

struct ledger_notice *ledger_notice_of(const struct module *page)
{
	return ((const struct page *)page->namer_data)->notice;
}

const struct jit_body *ledger_body(struct frame frame, uint64_t *address)
{
	const struct page *page = frame.module->namer_data;
	const struct line *line = &page->lines[frame.offset];
	const struct jit_body *body = line->body;

	if (body)
		*address = line->address - body->start + body->born_at;
	return body;
}
