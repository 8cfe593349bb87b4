#include "load/summary.h"
#include "io/json.h"
#include "mesh/grow.h"
#include "mesh/pages.h"
#include <stdlib.h>
#include <string.h>

/* It is followed by notes, the layouts, and padding to a multiple of 8 bytes. */
typedef struct summary {
    loaded_file file; /* the fields that need no earlier file */
    uint32_t index;
    whittle_status status;
    bool is_inflated, guessed_wrong, may_be_empty;
    uint64_t blocks, triangles, bytes;
    mesh_size size;
    size_t note_bytes, layout_bytes;
} summary;

/* A note is one of these bytes and then a string. */
typedef enum note_kind {
    NOTE_WARNING = 1,
    NOTE_IMAGE, /* that the next warning is about */
    NOTE_OMISSION,
    NOTE_SIDE_FILE,
    NOTE_EXTRAS, /* JSON */
    NOTE_FAILURE
} note_kind;

static void append(summaries *own, const void *bytes, size_t size)
{
    if (!GROW(own->bytes, own->capacity, own->size + size, &own->task->error))
        return;
    memcpy(own->bytes + own->size, bytes, size);
    own->size += size;
}

static void add_note(summaries *own, note_kind kind, const char *text)
{
    if (!GROW(own->bytes, own->capacity, own->size + strlen(text) + 2, &own->task->error))
        return;
    own->bytes[own->size++] = (char)kind;
    append(own, text, strlen(text) + 1);
}

void summary_begin(summaries *own)
{
    own->open = own->size;
    append(own, &(summary){0}, sizeof(summary));
}

void summary_add_warning(summaries *own, const char *message, const char *image)
{
    if (image)
        add_note(own, NOTE_IMAGE, image);
    add_note(own, NOTE_WARNING, message);
}

/* An only input has added to the loader's extras directly, which saves copying its embedded images. */
static void add_extras(summaries *own, const source *source)
{
    const extras *extras = source->extras == source->loader->extras ? &(struct extras){0} : source->extras;
    for (size_t i = 0; i < json_array_size(extras->inputs); i++)
        add_note(own, NOTE_SIDE_FILE, json_string_value(json_array_get(extras->inputs, i)));
    if (!extras->comments && !extras->materials && !source->groups)
        return;
    json_t *all = json_pack("{sO* sO* sO*}", "comments", extras->comments, "materials", extras->materials,
                            "groups", source->groups);
    char *text = json_dumps(all, JSON_COMPACT);
    if (text)
        add_note(own, NOTE_EXTRAS, text);
    else
        fail(&own->task->error, WHITTLE_NO_MEMORY, "%s: out of memory for its materials", source->input.path);
    free(text);
    json_decref(all);
}

static size_t used_bytes(const layout *layout)
{
    return offsetof(struct layout, attributes) + layout->count * sizeof(attribute);
}

void summary_end(summaries *own, const source *source, uint64_t triangles, const error_info *error)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (source->omissions, name, value)
        add_note(own, NOTE_OMISSION, name);
    if (error->status == WHITTLE_OK)
        add_extras(own, source);
    else
        add_note(own, NOTE_FAILURE, error->message);
    const size_t notes_end = own->size;
    for (int table = 0; table < SOURCE_TABLES; table++)
        append(own, &source->tables[table].layout, used_bytes(&source->tables[table].layout));
    append(own, &source->face_layout, used_bytes(&source->face_layout));
    append(own, &source->corner_layout, used_bytes(&source->corner_layout));
    const size_t layouts_end = own->size;
    append(own, &(uint64_t){0}, round_up(own->size, 8) - own->size);
    if (task_failed(own->task))
        return;
    *(summary *)(own->bytes + own->open) = (summary){.file = {.vertex_count = source->tables[0].count,
                                                              .decimal = source->decimal,
                                                              .is_whole = source->loader->all_ranks != NULL,
                                                              .owner = source->loader->rank},
                                                     .index = source->file,
                                                     .status = error->status,
                                                     .is_inflated = source->input.inflated,
                                                     .guessed_wrong = source->guessed_wrong,
                                                     .may_be_empty = source->may_be_empty,
                                                     .blocks = table_first_block(source, SOURCE_TABLES),
                                                     .triangles = triangles,
                                                     .bytes = source->input.size,
                                                     .size = source->loader->file_size,
                                                     .note_bytes = notes_end - own->open - sizeof(summary),
                                                     .layout_bytes = layouts_end - notes_end};
}

static const char *layouts_of(const summary *summary)
{
    return (const char *)(summary + 1) + summary->note_bytes;
}

#define FOR_NOTES(note, summary)                                                                             \
    for (const char *note = (const char *)((summary) + 1); note < layouts_of(summary);                       \
         note += strlen(note) + 1)

/* The text of the first note of that kind, or NULL. */
static const char *find_note(const summary *summary, note_kind kind)
{
    FOR_NOTES (note, summary)
        if (*note == (char)kind)
            return note + 1;
    return NULL;
}

static bool is_first_warning(loader *loader, const char *note)
{
    return !json_object_get(loader->job.warned, note) &&
           json_object_set_new_nocheck(loader->job.warned, note, json_null()) == 0;
}

/* A thousand tiles that lack the same thing warn once. */
static void give_warnings(loader *loader, const summary *summary, const char *path)
{
    const load_job *job = &loader->job;
    json_t *omissions = json_object();
    bool is_repeat = false;
    FOR_NOTES (note, summary) {
        if (*note == NOTE_WARNING && !is_repeat)
            task_warn(loader->task, "%s", note + 1);
        if (*note == NOTE_OMISSION && !job->only_sizes && is_first_warning(loader, note))
            omit(omissions, "%s", note + 1);
        is_repeat = *note == NOTE_IMAGE && !is_first_warning(loader, note);
    }
    warn_of_omissions(loader->task, path, omissions);
    json_decref(omissions);
    if (!summary->triangles && !summary->may_be_empty && !summary->status && !job->only_sizes &&
        job->files->input_count > 1)
        task_warn(loader->task, "%s: there are no faces, so it adds nothing", path);
}

/* Only rank 0 checks outputs against the inputs. */
static void protect_inputs(loader *loader, const summary *summary, const char *path)
{
    if (!loader->job.reader)
        extras_protect(loader->extras, path);
    FOR_NOTES (note, summary)
        if (*note == NOTE_SIDE_FILE)
            extras_protect(loader->extras, note + 1);
}

/* Tiles mostly have the same layouts, which are kept once. */
static uint32_t merge_layouts(loader *loader, const summary *summary)
{
    const char *bytes = layouts_of(summary);
    const json_t *known = json_object_getn(loader->known_layouts, bytes, summary->layout_bytes);
    const size_t index = known ? (size_t)json_integer_value(known) : json_object_size(loader->known_layouts);
    if (known || !GROW(loader->layouts, loader->layout_capacity, index + 1, &loader->task->error))
        return (uint32_t)index;
    json_object_setn_new_nocheck(loader->known_layouts, bytes, summary->layout_bytes,
                                 json_integer((json_int_t)index));
    for (layout *to = loader->layouts[index]; to < loader->layouts[index] + PLACE_COUNT;
         bytes += used_bytes(to++)) {
        memcpy(to, bytes, offsetof(layout, attributes));
        memcpy(to, bytes, used_bytes(to));
    }
    return (uint32_t)index;
}

static label_range keep_labels(loader *loader, const uint32_t *labels, size_t count)
{
    const size_t first = loader->label_count;
    if (!count || !labels ||
        !GROW(loader->labels, loader->label_capacity, first + count, &loader->task->error))
        return (label_range){0};
    memcpy(loader->labels + first, labels, count * sizeof *labels);
    loader->label_count += count;
    return (label_range){(uint32_t)first, (uint32_t)count};
}

static void merge_extras(loader *loader, const char *text, loaded_file *file)
{
    task *task = loader->task;
    const arena_mark mark = arena_save(&task->scratch);
    json_t *all = json_loads(text, 0, NULL);
    const json_t *lists = json_object_get(all, "materials"), *groups = json_object_get(all, "groups");
    if (!all)
        fail(&task->error, WHITTLE_NO_MEMORY, "%s: out of memory for its materials", file->path);
    extras_add_comments(loader->extras, json_object_get(all, "comments"));
    const uint32_t *labels = extras_import(loader->extras, lists, json_object_get(lists, "images"),
                                           &(input){file->path, .error = &task->error}, &task->scratch);
    file->materials = keep_labels(loader, labels, json_array_size(json_object_get(lists, "materials")));
    labels = groups_add(&loader->groups, loader->extras, groups, &task->scratch);
    file->groups = keep_labels(loader, labels, json_array_size(groups));
    loader->size.mesh.extras_bytes = extras_bytes(loader->extras);
    json_decref(all);
    arena_restore(&task->scratch, mark);
}

static void add_totals(loader *loader, const summary *summary)
{
    const double bytes = (double)summary->bytes;
    loader->block_count += summary->blocks;
    loader->face_count += summary->triangles;
    loader->size.mesh = size_of_both(loader->size.mesh, summary->size);
    loader->size.bytes += bytes;
    loader->size.text_bytes += summary->file.decimal ? bytes : 0;
    loader->size.inflated_bytes += summary->is_inflated ? bytes : 0;
}

/* `previous` is NULL at the start of a batch. */
static void merge_file(loader *loader, const summary *summary, const struct summary *previous)
{
    const char *path = loader->job.files->inputs[summary->index];
    loader->guessed_wrong = summary->guessed_wrong && summary->status == WHITTLE_BAD_INPUT;
    if (loader->rank == 0 && !loader->guessed_wrong && summary->index >= loader->job.warned_files)
        give_warnings(loader, summary, path);
    if (summary->status != WHITTLE_OK) {
        fail(&loader->task->error, summary->status, "%s", find_note(summary, NOTE_FAILURE));
        return;
    }
    if (loader->rank == 0)
        protect_inputs(loader, summary, path);
    loaded_file *file = &loader->files[loader->file_count++];
    *file = summary->file;
    file->path = path;
    file->first_block = loader->block_count;
    file->first_face = loader->face_count;
    file->layouts = merge_layouts(loader, summary);
    const char *extras = find_note(summary, NOTE_EXTRAS);
    const char *earlier = previous ? find_note(previous, NOTE_EXTRAS) : NULL;
    if (extras && earlier && !strcmp(extras, earlier)) {
        file->materials = file[-1].materials;
        file->groups = file[-1].groups;
    } else if (extras) {
        merge_extras(loader, extras, file);
    }
    add_totals(loader, summary);
}

void summaries_merge(summaries *own, loader *loader, uint32_t count)
{
    task *task = loader->task;
    const summary **in_order = ARENA_ZEROED(&task->scratch, const summary *, count);
    size_t words = 0;
    const uint64_t *all = comm_gather(&task->comm, own->bytes, own->size / 8, 8, &task->scratch, &words);
    free(own->bytes);
    for (size_t at = 0; at < words;) {
        const summary *found = (const summary *)(all + at);
        in_order[found->index - loader->file_count] = found;
        at += round_up(sizeof *found + found->note_bytes + found->layout_bytes, 8) / 8;
    }
    for (uint32_t i = 0; i < count && !task_failed(task); i++)
        merge_file(loader, in_order[i], i ? in_order[i - 1] : NULL);
}
