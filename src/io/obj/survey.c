#include "io/obj/survey.h"
#include "io/numbers.h"
#include "io/obj/mtl.h"
#include "mesh/hash.h"
#include <stdlib.h>

enum { COLOR_SAMPLE_STEP = 64, MAX_COMMENTS = 64, MAX_COMMENT_SIZE = 4096 };

typedef enum finding {
    USES_TEXCOORDS,
    USES_NORMALS,
    HAS_COLORS,
    HAS_BYTE_COLORS,
    HAS_SURFACES,
    FINDINGS
} finding;

/* A usemtl or mtllib line, where a rank first met its name. */
typedef struct mention {
    uint64_t offset, key;
    bool is_library;
    char name[MTL_NAME_SIZE];
} mention;

typedef struct surveyor {
    uint64_t findings[FINDINGS];
    mention *mentions;
    size_t mention_count, capacity;
    json_t *mentioned; /* their keys, as a set */
} surveyor;

uint64_t obj_material_key(const text_block *block, const char *name)
{
    uint64_t key = 1;
    for (size_t i = 0, size = rest_of_line(block, name); i < size; i++)
        key = hash_mix(key + (unsigned char)name[i]);
    return key | 1; /* libraries take the even keys */
}

static int compare_keys(const void *a, const void *b)
{
    const uint64_t first = ((const keyed *)a)->key, second = ((const keyed *)b)->key;
    return (first > second) - (first < second);
}

uint32_t obj_material_label(const obj_survey *survey, uint64_t key)
{
    const keyed *found =
        bsearch(&(keyed){key, 0}, survey->labels, survey->label_count, sizeof *found, compare_keys);
    return found ? (uint32_t)found->value : NO_MATERIAL;
}

/* True only the first time for each key. */
static bool is_new(json_t *set, uint64_t key)
{
    return !json_object_getn(set, (const char *)&key, sizeof key) &&
           json_object_setn_new_nocheck(set, (const char *)&key, sizeof key, json_null()) == 0;
}

static bool too_many_names(const input *input)
{
    return input_fail(input, "it names more than the limit of %d materials and libraries", MTL_MAX_MATERIALS);
}

static bool note_mention(surveyor *surveyor, const text_block *block, const char *name, uint64_t key)
{
    if (!is_new(surveyor->mentioned, key))
        return true;
    const size_t size = rest_of_line(block, name);
    if (size >= MTL_NAME_SIZE)
        return text_fail(block, name, "the name is longer than the limit of %d bytes", MTL_NAME_SIZE - 1);
    if (surveyor->mention_count == MTL_MAX_MATERIALS)
        return too_many_names(block->input);
    if (surveyor->mention_count == surveyor->capacity) {
        surveyor->capacity = 2 * surveyor->capacity + 16;
        mention *grown = realloc(surveyor->mentions, surveyor->capacity * sizeof *grown);
        if (!grown)
            return !fail(block->input->fault, WHITTLE_NO_MEMORY, "out of memory for material names");
        surveyor->mentions = grown;
    }
    mention *added = memset(&surveyor->mentions[surveyor->mention_count++], 0, sizeof *added);
    added->offset = block->offset + (uint64_t)(name - block->begin);
    added->key = key;
    added->is_library = key % 2 == 0;
    memcpy(added->name, name, size);
    return true;
}

static bool survey_other(surveyor *surveyor, const text_block *block, const char *at, obj_state *state)
{
    const bool is_library = word_is(at, "mtllib");
    if (!is_library && !word_is(at, "usemtl")) {
        surveyor->findings[HAS_SURFACES] |= word_is(at, "surf");
        return true;
    }
    const char *name = skip_blanks(skip_word(at));
    const uint64_t key = obj_material_key(block, name) - is_library;
    if (!is_library)
        state->material = key;
    return note_mention(surveyor, block, name, key);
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

/* `change` gets the block's own counts, and its last material. */
static void survey_block(surveyor *surveyor, const text_block *block, obj_state *change)
{
    const bool has_slashes = memchr(block->begin, '/', (size_t)(block->end - block->begin));
    for (const char *at = block->begin; at < block->end; at = next_line(block, at)) {
        const obj_statement statement = obj_classify(&at);
        if (statement == OBJ_POSITION && change->entries[OBJ_POSITION] % COLOR_SAMPLE_STEP == 0)
            sample_color(surveyor, block, at);
        if (statement < OBJ_FACE)
            change->entries[statement]++;
        else if (statement == OBJ_FACE && has_slashes)
            survey_corner(surveyor, at);
        else if (statement == OBJ_OTHER && !survey_other(surveyor, block, at, change))
            return;
    }
}

static void accumulate(team *team, obj_state *starts, uint64_t blocks)
{
    team_sum(team, (uint64_t *)starts, (blocks + 1) * sizeof *starts / sizeof(uint64_t));
    for (uint64_t block = 1; block <= blocks; block++) {
        for (int table = 0; table < SOURCE_TABLES; table++)
            starts[block].entries[table] += starts[block - 1].entries[table];
        if (!starts[block].material)
            starts[block].material = starts[block - 1].material;
    }
}

/* Libraries are read first, wherever their lines stand. Labels follow first use. */
static void add_materials(team *team, source *source, const mention *mentions, size_t count,
                          obj_survey *survey)
{
    keyed *order = ARENA_NEW(&team->scratch, keyed, count), *spare = ARENA_NEW(&team->scratch, keyed, count);
    survey->labels = ARENA_NEW(&team->scratch, keyed, count);
    if (team_failed(team))
        return;
    for (size_t i = 0; i < count; i++)
        order[i] = (keyed){(uint64_t)!mentions[i].is_library << 63 | mentions[i].offset, i};
    sort_keyed(order, spare, count);

    json_t *seen = json_object();
    mtl_library library = mtl_library_open(team, source->extras, source->input.path);
    for (size_t i = 0; i < count && !team_failed(team); i++) {
        const mention *mention = &mentions[order[i].value];
        if (!is_new(seen, mention->key))
            continue;
        if (json_object_size(seen) > MTL_MAX_MATERIALS)
            too_many_names(&source->input);
        else if (mention->is_library)
            mtl_read_files(&library, mention->name);
        else
            survey->labels[survey->label_count++] = (keyed){mention->key, mtl_use(&library, mention->name)};
    }
    mtl_library_close(&library);
    json_decref(seen);
    sort_keyed(survey->labels, spare, survey->label_count);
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
    surveyor surveyor = {.mentioned = json_object()};
    const arena_mark mark = arena_save(&team->scratch);
    for (uint64_t index = (uint64_t)team->rank; index < blocks && source_progress(source, 0, 1);
         index += (uint64_t)team->size) {
        text_block block;
        if (text_read_block(&survey->text, index, &team->scratch, &block))
            survey_block(&surveyor, &block, &survey->starts[index + 1]);
        arena_restore(&team->scratch, mark);
    }
    size_t count = 0;
    const mention *mentions = team_gather(team, surveyor.mentions, surveyor.mention_count, sizeof *mentions,
                                          &team->scratch, &count);
    free(surveyor.mentions);
    json_decref(surveyor.mentioned);
    if (!mentions)
        return team->fault.status;

    accumulate(team, survey->starts, blocks);
    adopt_findings(team, surveyor.findings, &survey->starts[blocks], survey);
    keep_first_comments(team, source->extras, &survey->text);
    add_materials(team, source, mentions, count, survey);
    return team_agree(team);
}
