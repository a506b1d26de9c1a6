/*
 * The demo: a made-up web shop with something for each view. Three workers answer requests that
 * come through sockets, the log is flushed under a lock each second, and a short-lived child makes
 * a backup every few seconds. Then a release goes out that compresses less but has lost its index,
 * and later it is rolled back, and so on.
 *
 * usage: shop [SECONDS-BETWEEN-RELEASES]
 */
#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "workload.h"

#define INLINE static inline __attribute__((always_inline))

#define WORKERS 3
#define PRODUCTS 4096
#define REQUEST_MAX 1024
#define PAGE_ITEMS 160
#define PAGE_MAX 65536
#define WINDOW_SLOTS 4096
#define REQUEST_SPACING_US 900
#define FLUSH_US 100000
#define BACKUP_SPACING_S 7
#define BACKUP_MS 300
#define BACKUP_CHUNK (4 << 20)

struct product {
	char name[48];
	uint32_t id;
	uint32_t cents;
};

struct buffer {
	size_t length;
	char bytes[PAGE_MAX];
};

struct worker {
	int socket;
	int client; /* the other end */
	char request[REQUEST_MAX + 1];
	uint32_t session;
	const struct product *items[PAGE_ITEMS];
	struct buffer page;
	struct buffer packed;
	uint16_t window[WINDOW_SLOTS];
};

static struct product catalog[PRODUCTS];
static struct worker workers[WORKERS];
static atomic_bool new_release;

INLINE uint32_t hash_mix(uint32_t hash, uint32_t value)
{
	hash = (hash ^ value) * 0x9e3779b1;
	return hash ^ hash >> 15;
}

INLINE void buffer_add(struct buffer *buffer, char byte)
{
	if (buffer->length < PAGE_MAX)
		buffer->bytes[buffer->length++] = byte;
}

INLINE void buffer_add_text(struct buffer *buffer, const char *text)
{
	while (*text)
		buffer_add(buffer, *text++);
}

NAMED static uint32_t checksum(const char *bytes, size_t length)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum = hash_mix(sum, bytes[i]);
	return sum;
}

NAMED static uint32_t verify_cookie(const char *cookie)
{
	uint32_t key = checksum(cookie, strlen(cookie));

	for (uint32_t round = 0; round < 9000; round++)
		key = hash_mix(key, round);
	return key;
}

NAMED static void parse_request(struct worker *worker)
{
	for (char *at = worker->request; *at; at++)
		*at = (char)tolower(*at);
	worker->session = verify_cookie(strstr(worker->request, "cookie:") ?: "");
}

NAMED static const struct product *index_lookup(uint32_t id)
{
	size_t low = 0, high = PRODUCTS - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (catalog[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return &catalog[low];
}

NAMED static const struct product *table_scan(uint32_t id)
{
	const struct product *product = catalog;

	while (product->id < id)
		product++;
	return product;
}

NAMED static void find_products(struct worker *worker)
{
	for (uint32_t i = 0; i < PAGE_ITEMS; i++) {
		uint32_t id = hash_mix(worker->session, i) % PRODUCTS;

		worker->items[i] = new_release ? table_scan(id) : index_lookup(id);
	}
}

NAMED static int by_price(const void *left, const void *right)
{
	const struct product *const *a = left, *const *b = right;

	return (int)(*a)->cents - (int)(*b)->cents;
}

NAMED static void query_catalog(struct worker *worker)
{
	find_products(worker);
	qsort(worker->items, PAGE_ITEMS, sizeof(const struct product *), by_price);
}

NAMED static void escape_html(struct buffer *page, const char *text)
{
	for (; *text; text++) {
		if (*text == '&')
			buffer_add_text(page, "&amp;");
		else if (*text == '"')
			buffer_add_text(page, "&quot;");
		else
			buffer_add(page, *text);
	}
}

NAMED static void format_price(struct buffer *page, uint32_t cents)
{
	char text[32];

	snprintf(text, sizeof(text), "%u.%02u", cents / 100, cents % 100);
	buffer_add_text(page, text);
}

NAMED static void render_item(struct buffer *page, const struct product *product)
{
	buffer_add_text(page, "<li><img alt=\"");
	escape_html(page, product->name);
	buffer_add_text(page, "\"><h2>");
	escape_html(page, product->name);
	buffer_add_text(page, "</h2>");
	format_price(page, product->cents);
}

NAMED static void render_page(struct worker *worker)
{
	worker->page.length = 0;
	for (int i = 0; i < PAGE_ITEMS; i++)
		render_item(&worker->page, worker->items[i]);
}

INLINE size_t common_length(const char *old, const char *new, size_t limit)
{
	size_t length = 0;

	while (length < limit && old[length] == new[length])
		length++;
	return length;
}

NAMED static size_t longest_match(struct worker *worker, size_t at)
{
	const char *page = worker->page.bytes;
	uint32_t word, slot;
	size_t earlier;

	memcpy(&word, page + at, sizeof(word));
	slot = hash_mix(0, word) % WINDOW_SLOTS;
	earlier = worker->window[slot];
	worker->window[slot] = at;
	return earlier < at ? common_length(page + earlier, page + at, 16) : 0;
}

/* The new release does not look for a better match inside one that it has found. */
NAMED static void compress_page(struct worker *worker)
{
	bool hasty = new_release;

	worker->packed.length = 0;
	for (size_t at = 0; at + 16 < worker->page.length;) {
		size_t length = longest_match(worker, at);

		buffer_add(&worker->packed, (char)(length ?: (uint8_t)worker->page.bytes[at]));
		at += 1 + (hasty ? length : length / 8);
	}
}

NAMED static void send_response(struct worker *worker)
{
	struct buffer *packed = &worker->packed;

	buffer_add(packed, (char)checksum(worker->page.bytes, worker->page.length));
	require(send(worker->socket, packed->bytes, packed->length, 0) > 0, "send");
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t log_lines;

NAMED static void log_request(void)
{
	pthread_mutex_lock(&log_lock);
	log_lines++;
	pthread_mutex_unlock(&log_lock);
}

/* The sleep stands for a slow disk, and every worker waits for it. */
NAMED static void flush_log(void)
{
	pthread_mutex_lock(&log_lock);
	if (log_lines)
		usleep(FLUSH_US);
	log_lines = 0;
	pthread_mutex_unlock(&log_lock);
}

NAMED static void handle_request(struct worker *worker)
{
	parse_request(worker);
	query_catalog(worker);
	render_page(worker);
	compress_page(worker);
	send_response(worker);
	log_request();
}

NAMED static void *worker_loop(void *context)
{
	struct worker *worker = context;
	ssize_t length;

	while ((length = recv(worker->socket, worker->request, REQUEST_MAX, 0)) > 0) {
		worker->request[length] = '\0';
		handle_request(worker);
	}
	return NULL;
}

NAMED static void forward_request(const struct worker *worker, uint32_t serial)
{
	static char response[PAGE_MAX];
	char text[REQUEST_MAX];
	int length = snprintf(text, sizeof(text), "GET /tea HTTP/1.1\r\nCookie: %u\r\n", serial);

	while (recv(worker->client, response, sizeof(response), MSG_DONTWAIT) > 0)
		;
	/* A worker that has fallen behind goes without. */
	send(worker->client, text, length, MSG_DONTWAIT);
}

NAMED static void *listener_loop(void *unused)
{
	for (uint32_t serial = 0; !usleep(REQUEST_SPACING_US); serial++)
		forward_request(&workers[serial % WORKERS], serial);
	return unused;
}

/* Fresh memory costs page faults, which are the kernel's time. */
NAMED static void copy_catalog(char *chunk)
{
	for (size_t at = 0; at + sizeof(catalog) <= BACKUP_CHUNK; at += sizeof(catalog))
		memcpy(chunk + at, catalog, sizeof(catalog));
}

NAMED static void write_backup(void)
{
	die_with_parent();
	prctl(PR_SET_NAME, "backup");
	while (cpu_microseconds() / 1000 < BACKUP_MS) {
		char *chunk = mmap(NULL, BACKUP_CHUNK, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		require(chunk != MAP_FAILED, "mmap");
		copy_catalog(chunk);
		checksum(chunk, BACKUP_CHUNK / 4);
		munmap(chunk, BACKUP_CHUNK);
	}
	_exit(EXIT_SUCCESS);
}

static void load_catalog(void)
{
	static const char *const kinds[] = { "Green tea & jasmine", "\"Monsoon\" coffee",
					     "Cast iron kettle", "Cups & saucers" };

	for (uint32_t id = 0; id < PRODUCTS; id++) {
		catalog[id] = (struct product){ .id = id, .cents = hash_mix(1, id) % 10000 };
		snprintf(catalog[id].name, sizeof(catalog[id].name), "%s, no. %u", kinds[id % 4],
			 id);
	}
}

static void start_thread(const char *name, void *(*loop)(void *), void *context)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, loop, context), "pthread_create");
	pthread_setname_np(thread, name);
}

static void start_worker(struct worker *worker)
{
	int ends[2];

	require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), "socketpair");
	worker->socket = ends[0];
	worker->client = ends[1];
	start_thread("worker", worker_loop, worker);
}

int main(int argc, char **argv)
{
	int64_t release_spacing = number_argument(argc, argv, 1, 20);

	require(release_spacing > 0, "the seconds between releases");
	signal(SIGCHLD, SIG_IGN);
	load_catalog();
	for (int i = 0; i < WORKERS; i++)
		start_worker(&workers[i]);
	start_thread("listener", listener_loop, NULL);
	say_ready();

	for (int64_t second = 1; !usleep(1000000 - FLUSH_US); second++) {
		flush_log();
		new_release = second / release_spacing % 2;
		if (second % BACKUP_SPACING_S == 0 && fork() == 0)
			write_backup();
	}
	return 0;
}
