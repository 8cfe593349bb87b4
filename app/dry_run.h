#pragma once
#include "app/session.h"

/* Prints the plan for the command, and returns the exit status. It starts no ranks. */
int dry_run(session *session);
