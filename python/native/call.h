/* What the Python module calls. python/whittle/_library.py mirrors these structs. */
#pragma once
#include <whittle/mesh.h>

typedef enum python_event_kind { EVENT_PROGRESS, EVENT_WARNING, EVENT_REPORT } python_event_kind;

typedef struct python_event {
    python_event_kind kind;
    const char *text;  /* the progress bar, the warning, or the report as JSON */
    const char *stage; /* these three are for progress */
    double fraction, seconds;
} python_event;

/* One run of a command. Where a mesh takes the place of a path, that word is empty. */
typedef struct python_call {
    char **words; /* the command's name, and then its command line; they get reordered */
    int word_count;
    int rank;
    const int *communicator; /* points to a Fortran handle; or NULL */
    const whittle_mesh *input_mesh, *last_mesh;
    whittle_mesh *output_meshes; /* NULL where the output is a file */
    size_t output_count;         /* how many there is room for; afterwards, how many were made */
    bool (*notify)(const python_event *event); /* false cancels the run, and is its last call */
    char message[WHITTLE_MESSAGE_SIZE];        /* after a failure */
} python_call;

WHITTLE_API whittle_status whittle_python_run(python_call *call);

/* JSON with the version, and each command's options. Gives its size, and fills `text` if that has the room.
 */
WHITTLE_API size_t whittle_python_describe(char *text, size_t room);
