/* One input file, as its reader sees the loader.
 *
 * The reader describes the file in `source`, then hands over table entries and runs of faces, in any
 * sequence and from any rank. The loader copies what it is given, checks indices and positions, joins faces
 * to their entries, triangulates, welds, and takes the union of the files' attributes.
 *
 * The ranks are those of the task's communicator, which for a small file has only one. To progress_step, the
 * file is the whole stage. */
#pragma once
#include "io/extras.h"
#include "io/input.h"
#include "io/omissions.h"
#include "io/stored_rows.h"
#include "io/words.h"
#include "store/progress.h"
#include <whittle/files.h>

/* Table 0 holds the positions. The others serve formats that index attributes apart, as OBJ does. */
enum { SOURCE_TABLES = 3 };

#define NO_ENTRY UINT64_MAX /* a corner's index into table 1 or 2, for "has none" */

typedef struct source_table {
    uint64_t count; /* set on every rank before the first entries or faces are given */
    layout layout;  /* set on a rank before it gives rows, and equal on all by the time the reader returns */
} source_table;

typedef struct source {
    /* Set by the loader. */
    task *task;
    const whittle_files *files;
    input input;                    /* open on every rank that reads it */
    extras *extras;                 /* the file's own; material labels index its materials */
    void *context;                  /* from io_read_from */
    const struct tile_place *place; /* where the file is a tileset's content; else NULL */
    json_t *omissions;
    bool may_guess;
    const struct source_sink *sink;
    struct loader *loader;
    uint32_t file; /* among the inputs */

    /* Set by the reader; all zeroes at first. */
    source_table tables[SOURCE_TABLES];
    /* Of the rows that runs carry; the rule for tables' layouts holds. Fields and labels of faces are
     * `per_face`. */
    layout corner_layout, face_layout;
    json_t *groups; /* the names of its groups, by label; the loader takes them over */

    /* Binary positions stay exact without these. A text reader sets `decimal` on every rank, and
     * `needs_doubles` on any rank that meets a coordinate whose digits a float would lose. If no input needs
     * doubles, all positions are rounded to floats. */
    bool decimal, needs_doubles;

    bool may_be_empty; /* without a warning, as the pieces of a parallel program often are */

    bool has_lost_range; /* on any rank; see source_words */

    double held_bytes; /* that the reader holds on every rank, where that counts; set before `admit` */

    /* With `may_guess`, a reader may act on what is nearly always true. Setting this on any rank makes the
     * loader start again without. */
    bool guessed_wrong;
} source;

static inline uint32_t source_attribute_count(const source *source)
{
    return source->tables[0].layout.count + source->face_layout.count + source->corner_layout.count;
}

/* words_from_number for a file's value. A double has only the range of a float there, so the loader warns. */
static inline void source_words(source *source, const attribute *scalar, double number, attribute_word *words)
{
    words_from_number(scalar, number, words);
    if (scalar->width > 1 && !isnormal(words->real) && number != 0 && isfinite(number))
        source->has_lost_range = true;
}

/* Neighbouring entries of a table. Each entry is given once; a batch may have any size. */
typedef struct entry_batch {
    uint64_t first;
    size_t count;
    const float *floats; /* table 0 takes x, y, z for each entry in one of these two */
    const double *doubles;
    const attribute_word *rows; /* NULL for the defaults */
} entry_batch;

/* Neighbouring faces. Where runs begin and end must not depend on the number of ranks. The loader cuts long
 * ones; since each becomes at least one chunk, short ones are slow. RUN_TRIANGLES or a multiple is best. */
typedef struct face_run {
    uint64_t key; /* unique in the file and rising with the faces: a byte offset, or a face number */
    size_t face_count;
    const uint32_t *sizes; /* corners of each face, 3 to POLYGON_MAX_CORNERS; NULL for all triangles */

    /* For each corner, exactly one of: its index into table 0 (from 0), or in soup its position. */
    const uint32_t *indices;
    const uint64_t *long_indices;
    const float *soup_floats;
    const double *soup_doubles;

    /* Each may be NULL, which gives the defaults. */
    const uint64_t *entries[SOURCE_TABLES - 1]; /* for each corner, its index into tables 1 and 2 */
    const attribute_word *corner_rows, *face_rows;
} face_run;

enum { RUN_CORNERS = 65535, RUN_TRIANGLES = RUN_CORNERS / 3 };

/* The loader's side. All are local, use the task's scratch arena above its mark, and are false once the task
 * has failed. */
typedef struct source_sink {
    /* A reader calls this once, as soon as it has set the layouts and knows roughly how large the file's mesh
     * is. On false it reads no further: the mesh is past the budget, or only its size was wanted. */
    bool (*admit)(source *source, uint64_t vertices, uint64_t triangles);
    bool (*put_entries)(source *source, int table, const entry_batch *batch);
    bool (*put_faces)(source *source, const face_run *run);
    /* Collective. A reader whose file has this form may offer it in the place of entries and faces. If the
     * loader takes it, the reader gives nothing more. */
    bool (*offer_rows)(source *source, const stored_rows *rows);
} source_sink;
