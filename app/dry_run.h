#pragma once
#include "app/session.h"

/* Prints what the session's job would need, and returns the exit status. */
int dry_run(session *session);
