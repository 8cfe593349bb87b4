/* Joining faces to their vertices, in linear time and bounded memory, whatever the order of the file.
 *
 * 0. batch.c:    the files are assigned to ranks, whose readers give entries and faces.
 * 1. intake.c:   entries go to the owners of their blocks. A run of faces gets 16-bit corners, stays on its
 *                rank, and sends a request for each distinct index.
 * 2. answer.c:   a block's owner replies with the entries, and tells which are shared or on an open edge.
 * 3. assemble.c: each run and its answers become a chunk. */
#pragma once
#include "io/obj/groups.h"
#include "io/source.h"
#include "load/load.h"
#include "mesh/sort.h"
#include "store/budget.h"
#include "store/distributed_mesh.h"
#include "store/send_buffer.h"

enum { BLOCK_BITS = 15, BLOCK_ENTRIES = 1 << BLOCK_BITS, ANSWER_STORES = 8 };

/* The parts of the loader's work. */
static const progress_range READING = {0, 0.6}, ANSWERING = {0.6, 0.8}, ASSEMBLING = {0.8, 1};

/* The places where a file has rows: its tables, then these. A later place overrides an earlier one. */
enum { PLACE_FACE = SOURCE_TABLES, PLACE_CORNER, PLACE_COUNT };

/* A block's bin is its file's index and then its number in that file, since a file is read before the sizes
 * of the earlier ones are known. */
enum { FILE_SHIFT = 40 };

/* Of the loader's `labels`: what a file's own labels are in the whole mesh. None leaves them as they are. */
typedef struct label_range {
    uint32_t first, count;
} label_range;

typedef struct loaded_file {
    const char *path;
    uint64_t first_block, first_face, vertex_count;
    label_range materials, groups;
    uint32_t layouts; /* among the loader's */
    int owner;        /* of all its blocks, if it was read whole */
    bool is_whole, decimal;
} loaded_file;

/* See regroup.h. All zeroes until the first. */
typedef struct shuffled_faces {
    arena arena;
    send_buffer buffer; /* a bin for each block */
    uint64_t count;
    uint32_t file;
    int *owners; /* of that file's blocks */
} shuffled_faces;

typedef struct load_job {
    const whittle_files *files;
    format_reader *reader; /* of something that only has a name; NULL for files */
    void *context;
    bool keeps_order, only_sizes, must_not_guess;
    bool is_admitted; /* as a whole, so no file needs to be */
    /* The omissions and images that have been warned of, and the files whose warnings an earlier try gave. */
    json_t *warned;
    uint32_t warned_files;
    distributed_mesh *stream; /* if not NULL, a file of `least_streamed` triangles or more may open it */
    uint64_t least_streamed;
} load_job;

typedef struct loader {
    task *task;
    int rank;
    const comm *all_ranks; /* NULL unless the task has a communicator of its own, to read whole files */
    load_job job;
    store *entries, *requests; /* a bin for each block */
    store *runs;               /* a bin for each of this rank's runs */

    /* The same bins, with neighbouring runs in one store. Answers are made by block and used by run, so in
     * a single store no memory would come free until the last run was done. */
    store *answers[ANSWER_STORES];
    uint64_t runs_per_store;

    /* What has been merged, which is the same on every rank; see summary.h. */
    loaded_file *files;
    uint32_t file_count;
    uint64_t block_count, face_count;
    input_size size;
    extras *extras;
    layout (*layouts)[PLACE_COUNT];
    json_t *known_layouts; /* their indices, by their bytes */
    uint32_t *labels;
    size_t layout_capacity, label_count, label_capacity;
    group_index groups;
    bool guessed_wrong;

    /* Of the file that is being read. */
    mesh_size file_size, admitted;  /* the second has all files that this rank knows of */
    double files_alike;             /* a guess at the inputs' size over its own */
    double files_begun, files_step; /* in files: the progress at its end, and its own part */

    /* For each run that a reader gave this rank: its key and triangles; later, the number of its first face
     * within its file. From `first_regrouped` on, that number counts from the end of the last file. */
    keyed *given;
    size_t given_count, given_capacity, first_regrouped;
    uint32_t run_count;
    shuffled_faces shuffled;

    layout layout, face_layout; /* the union; the second has the fields of faces */
    bool needs_doubles, recenter;
    box bounds; /* of the positions in use, when recentring */
    double offset[3];
} loader;

/* Entries as a record: this header, then positions, then rows. Answers add a word and a byte for each. */
typedef struct entries_header {
    uint32_t count;
    uint16_t position_size; /* bytes: three floats, three doubles, or none */
    uint16_t width;         /* 0 stands for default rows */
} entries_header;

typedef struct entries_view {
    entries_header header;
    char *positions;
    attribute_word *rows;
    struct request_key *keys;
    uint8_t *states;
} entries_view;

typedef struct request_key {
    uint16_t entry, local; /* in the block, and in the run */
} request_key;

typedef struct request {
    request_key key;
    uint32_t neighbours; /* over its faces in the run; see neighbours.h */
} request;

typedef struct request_list {
    uint32_t table, run;
    int32_t rank;
    request requests[];
} request_list;

typedef enum entry_state { ENTRY_PRIVATE, ENTRY_SHARED, ENTRY_OPEN } entry_state;

/* The records of a run's bin, by order. Only the first two are always there. */
typedef enum run_part {
    RUN_HEADER,
    RUN_LOCALS, /* 16 bits for each corner; one part for each table */
    RUN_SIZES = RUN_LOCALS + SOURCE_TABLES,
    RUN_FACE_ROWS,
    RUN_CORNER_ROWS,
    RUN_SOUP, /* the distinct positions, as entries */
    RUN_PART_COUNT
} run_part;

typedef struct run_header {
    uint64_t given, first_triangle; /* the reader's run that this was cut from, and where */
    uint32_t file, face_count, corner_count;
    uint32_t distinct[SOURCE_TABLES];
    uint32_t valid; /* whether all faces are known to be triangles with three different indices */
} run_header;

static inline size_t entries_size(entries_header header)
{
    return sizeof header + header.count * (header.position_size + header.width * sizeof(attribute_word));
}

static inline entries_view view_entries(void *bytes)
{
    const entries_header header = *(entries_header *)bytes;
    char *positions = (char *)bytes + sizeof header;
    request_key *keys = (request_key *)((char *)bytes + entries_size(header));
    return (entries_view){header, positions,
                          (attribute_word *)(positions + (size_t)header.count * header.position_size), keys,
                          (uint8_t *)(keys + header.count)};
}

static inline void entry_position(const entries_view *entries, size_t index, double position[3])
{
    if (entries->header.position_size == 3 * sizeof(float))
        for (size_t axis = 0; axis < 3; axis++)
            position[axis] = ((const float *)entries->positions)[3 * index + axis];
    else
        for (size_t axis = 0; axis < 3; axis++)
            position[axis] = ((const double *)entries->positions)[3 * index + axis];
}

/* The parts of a source_sink. */
bool source_admit(source *source, uint64_t vertices, uint64_t triangles);
bool source_put_entries(source *source, int table, const entry_batch *batch);
bool source_put_faces(source *source, const face_run *run);
bool source_offer_rows(source *source, const stored_rows *rows);

/* Blocks are numbered within their file, table after table. */
uint64_t table_blocks(const source *source, int table);
uint64_t table_first_block(const source *source, int table);
/* `block` counts from the start of its table. */
uint64_t block_bin(const source *source, int table, uint64_t block);
int block_owner(const source *source, int table, uint64_t block);

static inline uint64_t block_in_file(uint64_t bin)
{
    return bin & (((uint64_t)1 << FILE_SHIFT) - 1);
}

/* Its number among the blocks of all files, from which its vertices have their ids. */
static inline uint64_t block_number(const loader *loader, uint64_t bin)
{
    return loader->files[bin >> FILE_SHIFT].first_block + block_in_file(bin);
}

/* Collective. Numbers the faces of the runs given since `first_given`, and returns how many there are. */
uint64_t number_runs(loader *loader, size_t first_given);

/* Checks the positions that faces use (all, if `uses` is NULL), and notes their bounds and precision.
 * `first` is the first entry's index in its file, or NO_ENTRY in soup. False on failure. */
bool note_positions(loader *loader, const loaded_file *file, uint64_t first, const entries_view *entries,
                    const uint8_t *uses);

mesh_size size_of_both(mesh_size a, mesh_size b);
/* Checks the merged files against the budget. */
void admit_merged(loader *loader);
/* Sets the layout to the union of the files', which may need more memory than any of them did. */
whittle_status admit_together(loader *loader);

bool has_coincident_vertices(const mesh *points, arena *scratch);
void warn_of_left_out(task *task, uint64_t triangles);

void answer_requests(loader *loader);
void assemble_chunks(loader *loader, distributed_mesh *set);

/* Collective. Gives all the files to the loader, or those before the first that fails. */
void read_batches(loader *loader);
