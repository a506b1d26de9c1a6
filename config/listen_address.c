#include "config/listen_address.h"

#include <arpa/inet.h>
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

bool listen_parse(const char *text, union listen_address *address)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *host = g_strndup(text, colon ? colon - text : 0);
	guint64 port;

	return g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 0, UINT16_MAX, &port,
					  NULL) &&
	       read_host(*host ? host : "localhost", port, address);
}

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
		(*text != ':' && strchr(text, ':') && listen_parse(text, &address))) &&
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
