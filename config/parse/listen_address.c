#include "config/parse/listen_address.h"

#include <arpa/inet.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>

static bool read_host(const char *host, uint16_t port, union listen_address *address)
{
	g_autofree char *inner = NULL;

	if (*host == '[' && g_str_has_suffix(host, "]")) {
		inner = g_strndup(host + 1, strlen(host) - 2);
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, inner, &address->v6.sin6_addr) == 1;
	}
	if (!g_ascii_strcasecmp(host, "localhost"))
		host = "127.0.0.1";
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

static bool read_address(const char *text, union listen_address *address)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *host = g_strndup(text, colon ? colon - text : 0);
	guint64 port;

	return g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 0, UINT16_MAX, &port,
					  NULL) &&
	       read_host(*host ? host : "localhost", port, address);
}

static bool parse(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
		  GError **error)
{
	return read_address(text, field) ||
	       option_error(error, "expected a port up to 65535, alone or after an address: "
				   "6060, localhost:6060, 0.0.0.0:6060 or [::1]:6060");
}

const struct value_type value_listen = { .parse = parse };

/* A name is a user's if there is one, and a number is a uid. After @, each is a group's. */
static bool add_allowed(struct listen_allow *allow, const char *word)
{
	bool is_group = *word == '@';
	const struct passwd *user = is_group ? NULL : getpwnam(word);
	const struct group *group = user ? NULL : getgrnam(word + is_group);
	guint64 id;

	if (user || group)
		id = user ? user->pw_uid : group->gr_gid;
	else if (!g_ascii_string_to_unsigned(word + is_group, 10, 0, (id_t)-2, &id, NULL))
		return false;
	g_array_append_vals(group || is_group ? allow->gids : allow->uids, &(id_t){ id }, 1);
	return true;
}

static void release_allow(void *field)
{
	struct listen_allow *allow = field;

	g_clear_pointer(&allow->uids, g_array_unref);
	g_clear_pointer(&allow->gids, g_array_unref);
}

static bool parse_allow(const struct value_spec *spec, const char *text, void *field,
			GError **error)
{
	struct listen_allow allow = {};
	g_auto(GStrv) words = NULL;

	if (!value_names.parse(spec, text, &words, error))
		return false;
	allow.uids = g_array_new(false, false, sizeof(uid_t));
	allow.gids = g_array_new(false, false, sizeof(gid_t));
	for (char **word = words; *word; word++) {
		if (!strcmp(*word, "all")) {
			allow.all = true;
		} else if (!add_allowed(&allow, *word)) {
			release_allow(&allow);
			return option_error(error,
					    "no user or group is called '%s'; give a name, a uid, "
					    "@GROUP, @GID or all",
					    *word);
		}
	}
	*(struct listen_allow *)field = allow;
	return true;
}

const struct value_type value_listen_allow = { .parse = parse_allow, .release = release_allow };

/* False for an IPv6 address that stands for no IPv4 address. */
static bool read_v4(const union listen_address *address, in_addr_t *v4)
{
	bool is_v6 = address->any.sa_family == AF_INET6;

	*v4 = ntohl(is_v6 ? address->v6.sin6_addr.s6_addr32[3] : address->v4.sin_addr.s_addr);
	return !is_v6 || IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr);
}

bool listen_is_loopback(const union listen_address *address)
{
	in_addr_t v4;

	return read_v4(address, &v4) ? v4 >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
				     : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool listen_is_wildcard(const union listen_address *address)
{
	in_addr_t v4;

	return read_v4(address, &v4) ? v4 == INADDR_ANY
				     : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

bool listen_names_loopback(const char *text)
{
	union listen_address address;

	return (read_host(text, 0, &address) ||
		(*text != ':' && strchr(text, ':') && read_address(text, &address))) &&
	       listen_is_loopback(&address);
}

char *listen_describe(const union listen_address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		return g_strdup_printf(
			"[%s]:%u", inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
			ntohs(address->v6.sin6_port));
	return g_strdup_printf("%s:%u",
			       inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			       ntohs(address->v4.sin_port));
}
