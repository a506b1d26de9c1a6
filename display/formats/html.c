/* The page is the files of page/ around a profile, which its script draws. */
#include "display/formats/page_files.h"
#include "display/formats/page_profile.h"

/* The page's policy lets the browser run just the text that has this hash. */
static char *hash_of(const char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t hash[32];
	size_t size = sizeof(hash);

	g_checksum_update(checksum, (const uint8_t *)text, -1);
	g_checksum_get_digest(checksum, hash, &size);
	return g_base64_encode(hash, size);
}

char *html_policy(bool served)
{
	g_autofree char *style_hash = hash_of(page_style);
	g_autofree char *script_hash = hash_of(page_script);

	return g_strdup_printf("default-src 'none'; base-uri 'none'; form-action 'none'; "
			       "style-src 'sha256-%s'; script-src 'sha256-%s'%s",
			       style_hash, script_hash, served ? "; connect-src 'self'" : "");
}

static void html_print(GString *out, const struct stack_report *report)
{
	g_autofree char *policy = html_policy(report->served);

	g_string_append_printf(
		out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
		"<style>%s</style>\n%s<script id=\"profile\" type=\"application/json\">",
		policy, page_style, page_body);
	page_profile_print(out, report);
	g_string_append_printf(out, "</script>\n<script>%s</script>\n</html>\n", page_script);
}

const struct format html_format = {
	.whole_run = &stack_report_ops,
	.print_stacks = html_print,
	.shows_losses = true,
	.shows_time = true,
};
