/* The first pass over an OBJ file. Indices and materials depend on all the lines before them, so this
 * finds the state at the start of each block, and the blocks can then be parsed in any order. */
#pragma once
#include "io/obj/names.h"

/* The first three number the source's tables. */
typedef enum obj_statement { OBJ_POSITION, OBJ_TEXCOORD, OBJ_NORMAL, OBJ_FACE, OBJ_OTHER } obj_statement;

typedef struct obj_state {
    uint64_t entries[SOURCE_TABLES]; /* given so far */
    uint64_t material, group;        /* the keys of their names; 0 for none */
} obj_state;

typedef struct obj_prescan {
    text text;
    obj_state *starts; /* of each block, and one more for the end of the file */
    bool indexed[SOURCE_TABLES];
    bool has_colors, has_byte_colors;
    obj_names names;
} obj_prescan;

/* Colours run to 1, which bright ones overshoot, or else to 255. */
static inline bool is_byte_color(const double color[3])
{
    return color[0] >= 2 || color[1] >= 2 || color[2] >= 2;
}

/* Collective. Adds the file's materials and first comments to the source's extras.
 * Blocks are assigned in turn, because vertices and faces lie apart and cost unlike amounts. */
whittle_status obj_prescan_file(task *task, source *source, obj_prescan *prescan);

/* Moves `*at` from the start of a line to its keyword, and past it unless that gives OBJ_OTHER. */
static inline obj_statement obj_classify(const char **at)
{
    const char *word = *at = skip_blanks(*at);
    const int first = word[0] | 0x20;
    if (first != 'v' && first != 'f')
        return OBJ_OTHER;
    if (ends_word(word[1])) {
        *at += 1;
        return first == 'v' ? OBJ_POSITION : OBJ_FACE;
    }
    const int second = word[1] | 0x20;
    if (!ends_word(word[2]) || (first == 'v' ? second != 't' && second != 'n' : second != 'o'))
        return OBJ_OTHER;
    *at += 2;
    return second == 't' ? OBJ_TEXCOORD : second == 'n' ? OBJ_NORMAL : OBJ_FACE;
}
