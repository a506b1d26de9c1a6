#include "display/export/recorder/keep_rule.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/parse/option_values.h"
#include "display/export/recorder/output_folder.h"

#define GROUP "ktop"
#define FILE_BYTES_MAX (1 << 20)

static const char *const sources[] = {
	[KEEP_BY_DEFAULT] = "default",
	[KEEP_BY_CONFIG] = "config",
	[KEEP_BY_FLAG] = "flag",
};

/* machine-id(5) asks that the id itself be kept private. Empty where there is none. */
static char *identify_machine(void)
{
	g_autofree char *id = NULL;
	size_t size = 0;

	if (!g_file_get_contents("/etc/machine-id", &id, &size, NULL) || !size)
		return g_strdup("");
	return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const uint8_t *)id, size, GROUP, -1);
}

/* Whoever can write the rule can have the files deleted. */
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
	rule->format_error = text && !rule->text;
	/* The folder may have been copied from another machine, whose files are not ours. */
	for (size_t i = 0; hosts && hosts[i] && !g_strcmp0(machine, here); i++)
		g_ptr_array_add(rule->hosts, g_strdup(hosts[i]));
}

void keep_rule_read(struct keep_rule *rule, int folder)
{
	bool exists = !fstatat(folder, KEEP_RULE_FILE, &(struct stat){}, AT_SYMLINK_NOFOLLOW) ||
		      errno != ENOENT;
	g_autofree char *text = read_if_trusted(folder);
	g_autoptr(GKeyFile) keys = g_key_file_new();

	*rule = (struct keep_rule){ .format_error = exists,
				    .hosts = g_ptr_array_new_with_free_func(g_free) };
	if (text && g_key_file_load_from_data(keys, text, -1, 0, NULL) &&
	    g_key_file_has_group(keys, GROUP))
		take_keys(rule, keys);
}

void keep_rule_clear(struct keep_rule *rule)
{
	g_clear_pointer(&rule->text, g_free);
	g_clear_pointer(&rule->hosts, g_ptr_array_unref);
}

void keep_rule_set(struct keep_rule *rule, const char *text, enum keep_source source)
{
	g_clear_pointer(&rule->text, g_free);
	if (text && value_keep.parse(NULL, text, &rule->limit, NULL))
		rule->text = g_strdup(text);
	else
		rule->limit = (struct keep_limit){};
	rule->source = source;
}

bool keep_rule_write(const struct keep_rule *rule, int folder)
{
	g_autoptr(GKeyFile) keys = g_key_file_new();
	g_autofree char *machine = identify_machine();
	g_autofree char *before = read_if_trusted(folder);
	g_autofree char *text = NULL;
	g_autoptr(GBytes) content = NULL;

	if (rule->format_error && !rule->text)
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
