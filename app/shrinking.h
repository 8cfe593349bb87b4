/* A hierarchy is read through a memory map, so the program gets SIGBUS if the file shrinks meanwhile. */
#pragma once

/* From here on, that ends the program with a message. `path` is borrowed. */
void explain_shrinking_input(const char *path);
