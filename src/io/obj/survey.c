#include "io/obj/survey.h"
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

typedef struct surveyor {
    uint64_t findings[FINDINGS];
    obj_names *names;
    bool *inherits_group; /* for each of this rank's blocks, whether a face comes before any group */
} surveyor;

static void note_group_in_use(surveyor *surveyor, uint64_t key)
{
    uint64_t *largest = &surveyor->findings[LARGEST_GROUP],
             *complement = &surveyor->findings[LARGEST_COMPLEMENT];
    *largest = key > *largest ? key : *largest;
    *complement = ~key > *complement ? ~key : *complement;
}

static bool survey_other(surveyor *surveyor, const text_block *block, const char *at, obj_state *state)
{
    uint64_t key = 0;
    const obj_name_kind kind = obj_read_name(block, at, &key);
    state->material = kind == OBJ_MATERIAL ? key : state->material;
    state->group = kind == OBJ_GROUP ? key : state->group;
    surveyor->findings[HAS_SURFACES] |= word_is(at, "surf");
    return kind == OBJ_NO_NAME || obj_note_name(surveyor->names, block, at, key);
}

static void sample_color(surveyor *surveyor, const text_block *block, const char *at)
{
    double values[6];
    if (read_reals(&at, block->end, values, 6) == 6) {
        surveyor->findings[HAS_COLORS] = 1;
        surveyor->findings[HAS_BYTE_COLORS] |= is_byte_color(values + 3);
    }
}

static void survey_corner(surveyor *surveyor, const char *at)
{
    int slashes = 0;
    for (at = skip_blanks(at); !ends_word(*at); at++) {
        slashes += *at == '/';
        if (slashes && *at >= '1' && *at <= '9')
            surveyor->findings[slashes == 1 ? USES_TEXCOORDS : USES_NORMALS] = 1;
    }
}

/* `change` gets the block's own counts, and its last material and group. */
static void survey_block(surveyor *surveyor, const text_block *block, uint64_t index, obj_state *change)
{
    const bool has_slashes = memchr(block->begin, '/', (size_t)(block->end - block->begin));
    bool group_is_noted = false;
    for (const char *at = block->begin; at < block->end; at = next_line(block, at)) {
        const obj_statement statement = obj_classify(&at);
        if (statement == OBJ_FACE) {
            if (has_slashes)
                survey_corner(surveyor, at);
            if (!group_is_noted && change->group)
                note_group_in_use(surveyor, change->group);
            else if (!group_is_noted)
                surveyor->inherits_group[index] = true;
            group_is_noted = true;
        } else if (statement == OBJ_OTHER) {
            if (!survey_other(surveyor, block, at, change))
                return;
            group_is_noted = false;
        } else if (change->entries[statement]++ % COLOR_SAMPLE_STEP == 0 && statement == OBJ_POSITION) {
            sample_color(surveyor, block, at);
        }
    }
}

static void accumulate(team *team, surveyor *surveyor, obj_state *starts, uint64_t blocks)
{
    team_sum(team, (uint64_t *)starts, (blocks + 1) * sizeof *starts / sizeof(uint64_t));
    for (uint64_t block = 0; block < blocks; block++) {
        const obj_state *start = &starts[block];
        obj_state *next = &starts[block + 1];
        for (int table = 0; table < SOURCE_TABLES; table++)
            next->entries[table] += start->entries[table];
        next->material = next->material ? next->material : start->material;
        next->group = next->group ? next->group : start->group;
        if (surveyor->inherits_group[block])
            note_group_in_use(surveyor, start->group);
    }
}

/* Counts would be wrong in any output. */
static bool states_a_count(const char *comment)
{
    return strcasestr(comment, "vertices") || strcasestr(comment, "faces") ||
           strcasestr(comment, "triangles");
}

static void keep_first_comments(team *team, extras *extras, const text *text)
{
    const arena_mark mark = arena_save(&team->scratch);
    text_block block = {0};
    if (text_block_count(text))
        text_read_block(text, 0, &team->scratch, &block);
    json_t *comments = json_array();
    int lines = 0;
    for (const char *at = block.begin; at != block.end && !team_failed(team); at = next_line(&block, at)) {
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
    arena_restore(&team->scratch, mark);
}

static void adopt_findings(team *team, uint64_t *findings, const obj_state *totals, obj_survey *survey)
{
    team_max(team, findings, FINDINGS);
    survey->indexed[OBJ_POSITION] = true;
    survey->indexed[OBJ_TEXCOORD] = findings[USES_TEXCOORDS] && totals->entries[OBJ_TEXCOORD];
    survey->indexed[OBJ_NORMAL] = findings[USES_NORMALS] && totals->entries[OBJ_NORMAL];
    survey->has_colors = findings[HAS_COLORS];
    survey->has_byte_colors = findings[HAS_BYTE_COLORS];
    if (findings[HAS_SURFACES])
        team_warn(team, "%s: free-form surfaces are left out; export them as polygons",
                  survey->text.input->path);
}

whittle_status obj_survey_file(team *team, source *source, obj_survey *survey)
{
    *survey = (obj_survey){0};
    text_open(&survey->text, &source->input, 0, true);
    const uint64_t blocks = text_block_count(&survey->text);
    survey->starts = ARENA_ZEROED(&team->scratch, obj_state, blocks + 1);
    surveyor surveyor = {.names = &survey->names,
                         .inherits_group = ARENA_ZEROED(&team->scratch, bool, blocks)};
    const arena_mark mark = arena_save(&team->scratch);
    for (uint64_t index = (uint64_t)team->rank; index < blocks && source_progress(source, 0, 1);
         index += (uint64_t)team->size) {
        text_block block;
        if (text_read_block(&survey->text, index, &team->scratch, &block))
            survey_block(&surveyor, &block, index, &survey->starts[index + 1]);
        arena_restore(&team->scratch, mark);
    }
    if (team_agree(team) == WHITTLE_OK) {
        accumulate(team, &surveyor, survey->starts, blocks);
        adopt_findings(team, surveyor.findings, &survey->starts[blocks], survey);
        keep_first_comments(team, source->extras, &survey->text);
    }
    /* One group tells nothing, and tiles that each had their own would keep their seams. */
    const bool several_groups = surveyor.findings[LARGEST_GROUP] != ~surveyor.findings[LARGEST_COMPLEMENT];
    return obj_settle_names(&survey->names, source, several_groups);
}
