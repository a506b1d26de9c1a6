#include "live/codec/recording_file_name.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define TIME_FORMAT "%Y%m%dT%H%M%SZ"
#define TIME_LENGTH (sizeof("20261224T031000Z") - 1)

void file_name_set_host(struct file_name *name, const char *host)
{
	g_strlcpy(name->host, *host ? host : "_", sizeof(name->host));
	g_strcanon(name->host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
	if (!g_ascii_isalnum(name->host[0]))
		name->host[0] = '_';
}

char *file_name_format(const struct file_name *name)
{
	time_t start = name->start;
	char time[TIME_LENGTH + 1];
	struct tm utc;

	if (!gmtime_r(&start, &utc) || !strftime(time, sizeof(time), TIME_FORMAT, &utc))
		time[0] = '\0';
	return g_strdup_printf("%s-%s-%06" PRIu64 ".pb.gz", name->host, time, name->serial);
}

bool file_name_parse(const char *text, struct file_name *name)
{
	const char *dash = strrchr(text, '-');
	g_autofree char *host = NULL;
	g_autofree char *again = NULL;
	struct tm utc = { 0 };

	if (!dash || (size_t)(dash - text) <= TIME_LENGTH + 1 ||
	    strptime(dash - TIME_LENGTH, TIME_FORMAT, &utc) != dash)
		return false;
	host = g_strndup(text, dash - text - TIME_LENGTH - 1);
	file_name_set_host(name, host);
	name->start = timegm(&utc);
	name->serial = g_ascii_strtoull(dash + 1, NULL, 10);
	again = file_name_format(name);
	return name->serial <= INT64_MAX && g_str_equal(text, again);
}
