#pragma once
#include "app/session.h"

/* `info` on a hierarchy, the session's one input. Returns the exit status. */
int levels_run(session *session, bool as_json);
