/* MTL material libraries, to and from glTF's materials.
 *
 * What glTF has no place for is kept in the material's extras, under "mtl", so that OBJ to OBJ loses nothing.
 */
#pragma once
#include "io/extras.h"
#include "io/output.h"
#include "io/texture_mapping.h"

enum { MTL_NAME_SIZE = 1024, MTL_MAX_MATERIALS = 16384, MTL_MAX_BYTES = 32 << 20 };

/* The first line of a library that whittle wrote. */
#define MTL_SIGNATURE "# Materials written by whittle\n"

/* The name that stands for no material, as in Blender's files. */
#define MTL_NO_MATERIAL "(null)"

/* All that one OBJ file's mtllib lines define. Every rank makes the same calls; none communicates. */
typedef struct mtl_library {
    task *task;
    extras *extras;
    const char *obj_path;
    json_t *omissions;
    json_t *definitions; /* by name, each one's statements by keyword */
    uint64_t bytes;
    bool warned;
} mtl_library;

/* `names` is the rest of an mtllib line: one name, perhaps with spaces, or several. A missing file is a
 * warning. */
void mtl_read_files(mtl_library *library, const char *names);
/* Adds a material to the extras, and gives its label. One that is not defined keeps its name. */
uint32_t mtl_use(mtl_library *library, const char *name);

/* MTL can move and scale a texture, but neither turn it nor give it another set of coordinates. Where a
 * material's first map needs that, this is its mapping, which goes into the OBJ's coordinates. */
texture_mapping mtl_mapping(const json_t *material, const layout *layout);

/* Collective. Writes a library beside `main`, and gives the name for `mtllib`. Returns a new array of the
 * materials' names, which are distinct and fit on a line; NULL after a failure. */
json_t *mtl_write(task *task, output *main, const extras *extras, const layout *layout, json_t *omissions,
                  char file_name[PATH_MAX]);

/* Makes users' text safe at the end of a line: it can neither start another nor continue into the next. */
void obj_plain_line(char *line);

/* A statement, and the glTF property that holds it. */
typedef enum mtl_kind { MTL_PLAIN, MTL_COLOR, MTL_FACTOR, MTL_MAP } mtl_kind;
typedef enum mtl_parent { MTL_IN_EXTRAS, MTL_IN_MATERIAL, MTL_IN_PBR } mtl_parent;

typedef struct mtl_statement {
    const char *keyword;
    mtl_kind kind;
    mtl_parent parent;
    const char *property;
} mtl_statement;

/* Ends with a NULL keyword. Opacity (d and Tr) is not here: it is part of the base colour. */
extern const mtl_statement MTL_STATEMENTS[];
