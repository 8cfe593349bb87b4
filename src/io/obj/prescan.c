#include "io/obj/prescan.h"
#include "io/numbers.h"

enum { COLOR_SAMPLE_STEP = 64, MAX_COMMENTS = 64, MAX_COMMENT_SIZE = 4096 };

typedef enum finding {
    USES_TEXCOORDS,
    USES_NORMALS,
    HAS_COLORS,
    HAS_BYTE_COLORS,
    HAS_SURFACES,
    LARGEST_GROUP, /* of the keys in force at faces, and of their complements: they differ if there are two */
    LARGEST_COMPLEMENT,
    FINDINGS
} finding;

typedef struct scanner {
    uint64_t findings[FINDINGS];
    obj_names *names;
    bool *inherits_group; /* for each of this rank's blocks, whether a face comes before any group */
} scanner;

static void note_group_in_use(scanner *scanner, uint64_t key)
{
    uint64_t *largest = &scanner->findings[LARGEST_GROUP],
             *complement = &scanner->findings[LARGEST_COMPLEMENT];
    *largest = key > *largest ? key : *largest;
    *complement = ~key > *complement ? ~key : *complement;
}

static bool prescan_other(scanner *scanner, const text_block *block, const char *at, obj_state *state)
{
    uint64_t key = 0;
    const obj_name_kind kind = obj_read_name(block, at, &key);
    state->material = kind == OBJ_MATERIAL ? key : state->material;
    state->group = kind == OBJ_GROUP ? key : state->group;
    scanner->findings[HAS_SURFACES] |= word_is(at, "surf");
    return kind == OBJ_NO_NAME || obj_note_name(scanner->names, block, at, key);
}

static void sample_color(scanner *scanner, const text_block *block, const char *at)
{
    double values[6];
    if (read_reals(&at, block->end, values, 6) == 6) {
        scanner->findings[HAS_COLORS] = 1;
        scanner->findings[HAS_BYTE_COLORS] |= is_byte_color(values + 3);
    }
}

static void prescan_corner(scanner *scanner, const char *at)
{
    int slashes = 0;
    for (at = skip_blanks(at); !ends_word(*at); at++) {
        slashes += *at == '/';
        if (slashes && *at >= '1' && *at <= '9')
            scanner->findings[slashes == 1 ? USES_TEXCOORDS : USES_NORMALS] = 1;
    }
}

/* `change` gets the block's own counts, and its last material and group. */
static void prescan_block(scanner *scanner, const text_block *block, uint64_t index, obj_state *change)
{
    const bool has_slashes = memchr(block->begin, '/', (size_t)(block->end - block->begin));
    bool group_is_noted = false;
    for (const char *at = block->begin; at < block->end; at = next_line(block, at)) {
        const obj_statement statement = obj_classify(&at);
        if (statement == OBJ_FACE) {
            if (has_slashes)
                prescan_corner(scanner, at);
            if (!group_is_noted && change->group)
                note_group_in_use(scanner, change->group);
            else if (!group_is_noted)
                scanner->inherits_group[index] = true;
            group_is_noted = true;
        } else if (statement == OBJ_OTHER) {
            if (!prescan_other(scanner, block, at, change))
                return;
            group_is_noted = false;
        } else if (change->entries[statement]++ % COLOR_SAMPLE_STEP == 0 && statement == OBJ_POSITION) {
            sample_color(scanner, block, at);
        }
    }
}

static void accumulate(task *task, scanner *scanner, obj_state *starts, uint64_t blocks)
{
    comm_sum(&task->comm, (uint64_t *)starts, (blocks + 1) * sizeof *starts / sizeof(uint64_t));
    for (uint64_t block = 0; block < blocks; block++) {
        const obj_state *start = &starts[block];
        obj_state *next = &starts[block + 1];
        for (int table = 0; table < SOURCE_TABLES; table++)
            next->entries[table] += start->entries[table];
        next->material = next->material ? next->material : start->material;
        next->group = next->group ? next->group : start->group;
        if (scanner->inherits_group[block])
            note_group_in_use(scanner, start->group);
    }
}

/* Counts would be wrong in any output. */
static bool states_a_count(const char *comment)
{
    return strcasestr(comment, "vertices") || strcasestr(comment, "faces") ||
           strcasestr(comment, "triangles");
}

static void keep_first_comments(task *task, extras *extras, const text *text)
{
    const arena_mark mark = arena_save(&task->scratch);
    text_block block = {0};
    if (text_block_count(text))
        text_read_block(text, 0, &task->scratch, &block);
    json_t *comments = json_array();
    int lines = 0;
    for (const char *at = block.begin; at != block.end && !task_failed(task); at = next_line(&block, at)) {
        if (obj_classify(&at) != OBJ_OTHER || lines++ == MAX_COMMENTS)
            break;
        if (*at != '#')
            continue;
        at = skip_blanks(at + strspn(at, "#"));
        const size_t size = rest_of_line(&block, at);
        json_t *comment = size && size <= MAX_COMMENT_SIZE ? extras_text(at, size) : NULL;
        if (comment && !states_a_count(json_string_value(comment)))
            json_array_append(comments, comment);
        json_decref(comment);
    }
    extras_add_comments(extras, comments);
    json_decref(comments);
    arena_restore(&task->scratch, mark);
}

static void combine_findings(task *task, uint64_t *findings, const obj_state *totals, obj_prescan *prescan)
{
    comm_max(&task->comm, findings, FINDINGS);
    prescan->indexed[OBJ_POSITION] = true;
    prescan->indexed[OBJ_TEXCOORD] = findings[USES_TEXCOORDS] && totals->entries[OBJ_TEXCOORD];
    prescan->indexed[OBJ_NORMAL] = findings[USES_NORMALS] && totals->entries[OBJ_NORMAL];
    prescan->has_colors = findings[HAS_COLORS];
    prescan->has_byte_colors = findings[HAS_BYTE_COLORS];
    if (findings[HAS_SURFACES])
        task_warn(task, "%s: free-form surfaces are left out; export them as polygons",
                  prescan->text.input->path);
}

whittle_status obj_prescan_file(task *task, source *source, obj_prescan *prescan)
{
    *prescan = (obj_prescan){0};
    text_open(&prescan->text, &source->input, 0, true);
    const uint64_t blocks = text_block_count(&prescan->text);
    prescan->starts = ARENA_ZEROED(&task->scratch, obj_state, blocks + 1);
    scanner scanner = {.names = &prescan->names,
                       .inherits_group = ARENA_ZEROED(&task->scratch, bool, blocks)};
    const share own = {(uint64_t)task->comm.rank, blocks};
    text_block block;
    for (work_loop at = loop_over(task, own, (uint64_t)task->comm.size, NO_PROGRESS); loop_next(&at);)
        if (text_read_block(&prescan->text, at.index, &task->scratch, &block))
            prescan_block(&scanner, &block, at.index, &prescan->starts[at.index + 1]);
    if (!task_failed(task)) {
        accumulate(task, &scanner, prescan->starts, blocks);
        combine_findings(task, scanner.findings, &prescan->starts[blocks], prescan);
        keep_first_comments(task, source->extras, &prescan->text);
    }
    /* A single group says nothing, and tiles that each had their own would keep their seams. */
    const bool several_groups = scanner.findings[LARGEST_GROUP] != ~scanner.findings[LARGEST_COMPLEMENT];
    return obj_resolve_names(&prescan->names, source, several_groups);
}
