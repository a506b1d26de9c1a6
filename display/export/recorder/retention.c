#include "display/export/recorder/retention.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/parse/date_time.h"
#include "config/parse/option_values.h"
#include "config/settings.h"
#include "display/export/recorder/output_folder.h"

#define KEEP_RULE_FILE ".ktop-keep"

#define GROUP "ktop"
#define FILE_BYTES_MAX (1 << 20)

static const char *const sources[] = {
	[KEEP_BY_DEFAULT] = "default",
	[KEEP_BY_CONFIG] = "config",
	[KEEP_BY_FLAG] = "flag",
};

/* machine-id(5) asks that the id itself be kept private. Returns "" if there is none. */
static char *identify_machine(void)
{
	g_autofree char *id = NULL;
	size_t size = 0;

	if (!g_file_get_contents("/etc/machine-id", &id, &size, NULL) || !size)
		return g_strdup("");
	return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const uint8_t *)id, size, GROUP, -1);
}

/* Whoever can write the rule can make ktop delete files, so trust only root and this user. */
static char *read_if_trusted(int folder)
{
	int fd = openat(folder, KEEP_RULE_FILE,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char *text = NULL;
	struct stat status;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size <= FILE_BYTES_MAX &&
	    (!status.st_uid || status.st_uid == geteuid()))
		text = g_malloc0(status.st_size + 1);
	if (text && read(fd, text, status.st_size) != status.st_size)
		g_clear_pointer(&text, g_free);
	close(fd);
	return text;
}

/* A NULL `text` removes the rule. */
static void keep_rule_set(struct keep_rule *rule, const char *text, enum keep_source source)
{
	g_clear_pointer(&rule->text, g_free);
	if (text && value_keep.parse(NULL, text, &rule->limit, NULL))
		rule->text = g_strdup(text);
	else
		rule->limit = (struct keep_limit){};
	rule->source = source;
}

static void take_keys(struct keep_rule *rule, GKeyFile *keys)
{
	g_autofree char *text = g_key_file_get_string(keys, GROUP, "keep", NULL);
	g_autofree char *set_by = g_key_file_get_string(keys, GROUP, "set-by", NULL);
	g_autofree char *machine = g_key_file_get_string(keys, GROUP, "machine", NULL);
	g_auto(GStrv) hosts = g_key_file_get_string_list(keys, GROUP, "hosts", NULL, NULL);
	g_autofree char *here = identify_machine();
	enum keep_source source = KEEP_BY_DEFAULT;

	while (source < KEEP_BY_FLAG && g_strcmp0(set_by, sources[source]))
		source++;
	keep_rule_set(rule, text, source);
	rule->unusable = text && !rule->text;
	/* The folder may have been copied from another machine, whose files are not ours. */
	for (size_t i = 0; hosts && hosts[i] && !g_strcmp0(machine, here); i++)
		g_ptr_array_add(rule->hosts, g_strdup(hosts[i]));
}

static void keep_rule_read(struct keep_rule *rule, int folder)
{
	bool exists = !fstatat(folder, KEEP_RULE_FILE, &(struct stat){}, AT_SYMLINK_NOFOLLOW) ||
		      errno != ENOENT;
	g_autofree char *text = read_if_trusted(folder);
	g_autoptr(GKeyFile) keys = g_key_file_new();

	*rule = (struct keep_rule){ .unusable = exists,
				    .hosts = g_ptr_array_new_with_free_func(g_free) };
	if (text && g_key_file_load_from_data(keys, text, -1, 0, NULL) &&
	    g_key_file_has_group(keys, GROUP))
		take_keys(rule, keys);
}

static void keep_rule_clear(struct keep_rule *rule)
{
	g_clear_pointer(&rule->text, g_free);
	g_clear_pointer(&rule->hosts, g_ptr_array_unref);
}

/* Returns whether the folder is up to date. An unreadable file is kept until a rule is set. */
static bool keep_rule_write(const struct keep_rule *rule, int folder)
{
	g_autoptr(GKeyFile) keys = g_key_file_new();
	g_autofree char *machine = identify_machine();
	g_autofree char *before = read_if_trusted(folder);
	g_autofree char *text = NULL;
	g_autoptr(GBytes) content = NULL;

	if (rule->unusable && !rule->text)
		return true;
	if (rule->text) {
		g_key_file_set_string(keys, GROUP, "keep", rule->text);
		g_key_file_set_string(keys, GROUP, "set-by", sources[rule->source]);
	}
	g_key_file_set_string(keys, GROUP, "machine", machine);
	g_key_file_set_string_list(keys, GROUP, "hosts", (const char *const *)rule->hosts->pdata,
				   rule->hosts->len);
	text = g_key_file_to_data(keys, NULL, NULL);
	content = g_bytes_new(text, strlen(text));
	return !g_strcmp0(text, before) ||
	       !folder_put(folder, KEEP_RULE_FILE, content, &(bool){ true });
}

/* After this many seconds on a synchronised clock, the times in file names are trusted. */
#define TRUST_AFTER 3600

/* A folder under the default rule may exceed it by files that could not be deleted. */
#define DEFAULT_SLACK (16 << 20)

#define HOSTS_NAMED 3

static int64_t uptime(void)
{
	return clock_read(CLOCK_BOOTTIME) / NSEC_PER_SEC;
}

static int64_t wall_time(void)
{
	return g_get_real_time() / G_USEC_PER_SEC;
}

/* Setting the clock by hand also makes the kernel report it as unsynchronised. */
static bool clock_is_synchronised(void)
{
	int state = adjtimex(&(struct timex){});

	return state >= 0 && state != TIME_ERROR;
}

G_GNUC_PRINTF(2, 3) static void tell(struct retention *retention, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_queue_push_tail(&retention->notices, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static char *format_files(const struct stored_files_sum *sum)
{
	static const char *const units[] = { "kB", "MB", "GB" };
	double size = (double)sum->bytes / 1024;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
		size /= 1024;
	return g_strdup_printf("%u file%s (%.1f %s)", sum->files, sum->files == 1 ? "" : "s", size,
			       units[unit]);
}

static char *format_start(int64_t start)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();

	return date_time_format(CLAMP(start, 0, INT64_MAX / (int64_t)NSEC_PER_SEC) * NSEC_PER_SEC,
				zone);
}

static char *format_hosts(const struct stored_files_sum *sum)
{
	GString *text = g_string_new(NULL);
	GList *hosts = g_list_sort(g_hash_table_get_keys(sum->hosts), (GCompareFunc)strcmp);
	unsigned int count = 0;

	for (const GList *link = hosts; link && count < HOSTS_NAMED; link = link->next)
		g_string_append_printf(text, "%s%s", count++ ? ", " : "", (const char *)link->data);
	if (g_hash_table_size(sum->hosts) > count)
		g_string_append_printf(text, " and %u more", g_hash_table_size(sum->hosts) - count);
	g_list_free(hosts);
	return g_string_free(text, false);
}

void retention_init(struct retention *retention, const struct recorder_settings *settings)
{
	*retention = (struct retention){
		.path = g_strdup(settings->folder),
		.asked = g_strdup(settings->keep_text),
		.asked_by = settings->keep_source,
		.synchronised_since = -1,
	};
}

void retention_clear(struct retention *retention)
{
	g_queue_clear_full(&retention->notices, g_free);
	stored_files_clear(&retention->stored);
	keep_rule_clear(&retention->rule);
	g_free(retention->asked);
	g_free(retention->path);
}

/* As with all settings, a flag wins over a config file, and a config file over the default. */
static void choose_rule(struct retention *retention)
{
	struct keep_rule *rule = &retention->rule;
	g_autofree char *before = g_strdup(rule->text);
	bool differs = before && strcmp(before, retention->asked);

	if (rule->unusable && retention->asked_by != KEEP_BY_FLAG) {
		tell(retention,
		     "%s/" KEEP_RULE_FILE " is damaged or another user's, so nothing there is "
		     "deleted until --keep is given",
		     retention->path);
	} else if (before && (retention->asked_by < rule->source || !retention->asked_by)) {
		if (differs)
			tell(retention, "%s keeps %s, as it did before; --keep changes that",
			     retention->path, before);
	} else {
		keep_rule_set(rule, retention->asked, retention->asked_by);
		if (differs)
			tell(retention, "%s keeps %s from now on, in place of %s", retention->path,
			     rule->text, before);
	}
}

/* A folder above the default limit was kept under an unknown rule, so delete nothing from it. */
static void spare_if_large(struct retention *retention, uint64_t slack)
{
	struct stored_files *stored = &retention->stored;
	g_autofree char *files = format_files(&(struct stored_files_sum){
		.files = stored->files.length, .bytes = stored->bytes });

	if (stored->bytes <= stored->keep.bytes + slack)
		return;
	tell(retention,
	     "%s has %s, which is over the default of %s, so nothing there is deleted until "
	     "--keep is given",
	     retention->path, files, retention->rule.text);
	keep_rule_set(&retention->rule, NULL, KEEP_BY_DEFAULT);
	stored->keep = retention->rule.limit;
}

static void tell_hosts(struct retention *retention, const struct stored_files_sum *sum,
		       const char *whose, const char *fate)
{
	g_autofree char *files = format_files(sum);
	g_autofree char *hosts = format_hosts(sum);

	if (sum->files)
		tell(retention, "%s has %s of %s (%s), which %s", retention->path, files, whose,
		     hosts, fate);
}

/* An earlier host name is remembered for as long as there are files with it. */
static void update_hosts(struct retention *retention)
{
	GPtrArray *hosts = retention->rule.hosts;

	for (size_t i = hosts->len; i--;)
		if (!g_hash_table_contains(retention->stored.renamed.hosts, hosts->pdata[i]))
			g_ptr_array_remove_index(hosts, i);
	g_ptr_array_add(hosts, g_strdup(retention->stored.name.host));
}

void retention_start(struct retention *retention, int folder)
{
	struct keep_rule *rule = &retention->rule;
	bool had_rule;

	keep_rule_read(rule, folder);
	had_rule = rule->text;
	choose_rule(retention);
	retention->stored.keep = rule->limit;
	retention->stored.earlier_hosts = rule->hosts;
	retention_restart(retention, folder);
	if (rule->text && rule->source == KEEP_BY_DEFAULT)
		spare_if_large(retention, had_rule ? DEFAULT_SLACK : 0);
	tell_hosts(retention, &retention->stored.renamed, "an earlier name of this host",
		   "--keep counts and deletes like the rest");
	tell_hosts(retention, &retention->stored.foreign, "another host or user",
		   "--keep neither counts nor deletes");
	retention->synchronised_since = clock_is_synchronised() ? uptime() : -1;
	retention->must_tell = true;
}

void retention_restart(struct retention *retention, int folder)
{
	stored_files_load(&retention->stored, folder, wall_time(), uptime());
	update_hosts(retention);
	retention->saved = false;
}

void retention_add(struct retention *retention, const struct file_name *name, uint64_t size)
{
	stored_files_add(&retention->stored, name, size, uptime());
}

static void watch_clock(struct retention *retention, int64_t now)
{
	if (!clock_is_synchronised()) {
		retention->synchronised_since = -1;
	} else if (retention->synchronised_since < 0) {
		retention->synchronised_since = now;
	} else if (now - retention->synchronised_since >= TRUST_AFTER) {
		stored_files_age_by_names(&retention->stored, wall_time(), now);
		retention->stored.deleted = (struct stored_files_sum){};
		retention->trusts_clock = retention->must_tell = true;
	}
}

void retention_prune(struct retention *retention, uint64_t growing)
{
	int64_t now = uptime();

	if (retention->rule.limit.time && !retention->trusts_clock)
		watch_clock(retention, now);
	stored_files_prune(&retention->stored, growing, now);
	/* A full disk may have room by the next time. */
	if (!retention->saved)
		retention->saved = keep_rule_write(&retention->rule, retention->stored.folder);
}

void retention_report(struct retention *retention)
{
	const struct stored_files_sum *deleted = &retention->stored.deleted;
	struct stored_files_sum overdue;

	if (!retention->must_tell)
		return;
	retention->must_tell = false;
	if (deleted->files) {
		g_autofree char *files = format_files(deleted);
		g_autofree char *last = format_start(deleted->last);

		tell(retention, "deleted %s from %s to keep %s, up to the one of %s", files,
		     retention->path, retention->rule.text, last);
	}
	overdue = stored_files_sum_overdue(&retention->stored, wall_time());
	if (overdue.files && !retention->trusts_clock) {
		g_autofree char *files = format_files(&overdue);

		tell(retention,
		     "by the clock, %s has %s older than %s; they go once this run has lasted an "
		     "hour on a synchronised clock%s",
		     retention->path, files, retention->rule.text,
		     retention->synchronised_since < 0 ? ", which this one is not" : "");
	}
}
