#include "app/view/server.h"
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { IDLE_SECONDS = 120 };

typedef struct byte_range {
    uint64_t offset, size;
} byte_range;

/* Any other name is a foreign site's, pointed at this machine. Any port will do: a tunnel changes it. */
static bool is_local_host(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < sizeof names / sizeof *names; i++) {
        const size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) != 0)
            continue;
        const char *port = host + length;
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

/* What follows /TOKEN, or NULL. The time taken does not tell how much of a guess was right. */
static const char *after_token(const server *server, const char *url)
{
    if (strlen(url) <= SERVER_TOKEN_LENGTH)
        return NULL;
    int difference = url[0] ^ '/';
    for (size_t i = 0; i < SERVER_TOKEN_LENGTH; i++)
        difference |= url[1 + i] ^ server->token[i];
    return difference ? NULL : url + 1 + SERVER_TOKEN_LENGTH;
}

static const site_file *find_file(const site *site, const char *path)
{
    return *path == '/' ? site_find_file(site, path[1] ? path + 1 : SITE_INDEX) : NULL;
}

/* Reads "bytes=FIRST-" and "bytes=FIRST-LAST". RFC 9110 lets a server ignore every other form. */
static bool parse_range(const char *header, uint64_t file_size, byte_range *range)
{
    static const char unit[] = "bytes=";
    if (!header || strncmp(header, unit, strlen(unit)) != 0 || !isdigit((unsigned char)header[strlen(unit)]))
        return false;
    char *end;
    const uint64_t first = strtoull(header + strlen(unit), &end, 10);
    if (*end++ != '-')
        return false;
    const uint64_t last = isdigit((unsigned char)*end) ? strtoull(end, &end, 10) : UINT64_MAX;
    if (*end || last < first)
        return false;
    range->offset = first;
    range->size = first >= file_size ? 0 : (last < file_size ? last + 1 : file_size) - first;
    return true;
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *media_type,
                             struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static struct MHD_Response *text_response(const char *text)
{
    return MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
}

static struct MHD_Response *with_header(struct MHD_Response *response, const char *name, const char *value)
{
    if (response)
        MHD_add_response_header(response, name, value);
    return response;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *reason)
{
    return reply(connection, status, "text/plain", text_response(reason));
}

static struct MHD_Response *file_response(const site_file *file, byte_range range)
{
    const int descriptor = dup(file->descriptor); /* the response closes it */
    if (descriptor < 0)
        return NULL;
    return with_header(MHD_create_response_from_fd_at_offset64(range.size, descriptor, range.offset),
                       MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
}

static enum MHD_Result send_file(struct MHD_Connection *connection, const site_file *file)
{
    byte_range range = {0, file->size};
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_RANGE);
    if (!parse_range(header, file->size, &range))
        return reply(connection, MHD_HTTP_OK, file->media_type, file_response(file, range));
    if (range.size == 0)
        return refuse(connection, MHD_HTTP_RANGE_NOT_SATISFIABLE, "The range lies past the file's end.\n");

    char content_range[80];
    snprintf(content_range, sizeof content_range, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.offset,
             range.offset + range.size - 1, file->size);
    return reply(connection, MHD_HTTP_PARTIAL_CONTENT, file->media_type,
                 with_header(file_response(file, range), MHD_HTTP_HEADER_CONTENT_RANGE, content_range));
}

static enum MHD_Result route(const server *server, struct MHD_Connection *connection, const char *url)
{
    if (!is_local_host(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST)))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "The viewer answers only as localhost or 127.0.0.1.\n");
    const char *path = after_token(server, url);
    if (!path)
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "The address is incomplete, or whittle view has been restarted, which changes it. Open "
                      "the one that "
                      "it printed last.\n");
    if (!*path) {
        char folder[SERVER_TOKEN_LENGTH + 3];
        snprintf(folder, sizeof folder, "/%s/", server->token);
        return reply(connection, MHD_HTTP_FOUND, "text/plain",
                     with_header(text_response(""), MHD_HTTP_HEADER_LOCATION, folder));
    }
    const site_file *file = find_file(server->site, path);
    return file ? send_file(connection, file) : refuse(connection, MHD_HTTP_NOT_FOUND, "No such file.\n");
}

static enum MHD_Result answer(void *server, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, // NOLINT(readability-non-const-parameter): MHD's type
                              void **request)
{
    (void)version, (void)body;
    if (*body_size || (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0))
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                     with_header(text_response(""), MHD_HTTP_HEADER_ALLOW, "GET, HEAD"));
    /* A reply to the first call would close the connection, and a tunnel is slow to open another. */
    if (!*request) {
        *request = server;
        return MHD_YES;
    }
    return route(server, connection, url);
}

WHITTLE_API server_start_function whittle_server_start;

int whittle_server_start(server *server)
{
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret) != 0)
        return errno;
    snprintf(server->token, sizeof server->token, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);

    struct sockaddr_in loopback = {
        .sin_family = AF_INET, .sin_port = htons(server->port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    errno = 0;
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, server->port, NULL, NULL, answer, server, MHD_OPTION_SOCK_ADDR,
        &loopback, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!daemon)
        return errno ? errno : EIO;
    server->port = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return 0;
}
