/* The HTTP server is a module loaded on demand: linking its libraries would slow every command's start. */
#pragma once
#include "app/view/site.h"

enum { SERVER_TOKEN_LENGTH = 32 };

typedef struct server {
    const site *site;
    uint16_t port; /* 0 picks a free one, and is replaced by it */
    char token[SERVER_TOKEN_LENGTH + 1];
} server;

/* Serves the site at http://127.0.0.1:PORT/TOKEN/ from a thread of its own, until the process ends.
 * Returns 0 or an errno value. */
typedef int server_start_function(server *server);

#define SERVER_MODULE "server.so"
#define SERVER_START "whittle_server_start"
