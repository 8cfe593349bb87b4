#include "io/ply/body.h"
#include "io/ply/meaning.h"
#include "io/ply/ply.h"
#include "io/words.h"
#include <inttypes.h>

typedef struct reader {
    ply_body body;
    ply_meaning meaning;
    const ply_element *element; /* the one being read, and what its groups need */
    const ply_bindings *bindings;
    double brightest; /* of colours that are reals */
    uint64_t short_faces;
} reader;

typedef void group_visitor(reader *reader, const ply_row_group *group, const value_column *columns);

/* Strips follow the faces. */
#define FIRST_STRIP_KEY ((uint64_t)1 << 63)

/* Visits this rank's share of an element. */
static void visit_groups(reader *reader, const ply_row_groups *groups, group_visitor *visit,
                         progress_range part)
{
    task *task = reader->body.source->task;
    for (work_loop at = loop_own_share(task, groups->count, 1, part); loop_next(&at);) {
        const value_column *columns = ply_read_group(&reader->body, groups, at.index, &task->scratch);
        if (columns)
            visit(reader, &groups->items[at.index], columns);
    }
}

static bool is_real_color(const reader *reader, const ply_binding *binding)
{
    return binding->attribute->kind == ATTRIBUTE_COLOR && binding->word < binding->attribute->offset + 3 &&
           number_is_real(reader->element->properties[binding->property].type);
}

static void note_brightest(reader *reader, const ply_row_group *group, const value_column *columns)
{
    double *values = ARENA_NEW(&reader->body.source->task->scratch, double, group->row_count);
    const ply_bindings *bindings = reader->bindings;
    for (const ply_binding *at = bindings->items; values && at < bindings->items + bindings->count; at++) {
        if (!is_real_color(reader, at))
            continue;
        column_to_doubles(&columns[at->property], values, 1);
        for (size_t row = 0; row < group->row_count; row++)
            reader->brightest = values[row] > reader->brightest ? values[row] : reader->brightest;
    }
}

/* Collective. Colours that are reals run to 1 in some files and to 255 in others. */
static void begin_element(reader *reader, const ply_row_groups *groups, const ply_bindings *bindings)
{
    reader->element = groups->element;
    reader->bindings = bindings;
    reader->brightest = 0;
    if (bindings->count && is_real_color(reader, bindings->items)) {
        visit_groups(reader, groups, note_brightest, NO_PROGRESS);
        comm_max_real(&reader->body.source->task->comm, &reader->brightest, 1);
    }
}

static float full_brightness(const reader *reader, const ply_binding *binding)
{
    const number_type type = reader->element->properties[binding->property].type;
    return number_is_real(type) ? (reader->brightest > 2 ? 255 : 1) : type == SCALAR_UINT16 ? 65535 : 255;
}

static void split_doubles(source *source, const value_column *column, const attribute *field,
                          attribute_word *to, size_t width)
{
    double *values = ARENA_NEW(&source->task->scratch, double, column->count);
    if (values)
        column_to_doubles(column, values, 1);
    for (size_t row = 0; values && row < column->count; row++)
        source_words(source, field, values[row], to + row * width);
}

/* The rows of the element's scalar properties; NULL if it has none, or on failure. */
static attribute_word *make_rows(const reader *reader, const layout *layout, const value_column *columns,
                                 size_t count)
{
    arena *scratch = &reader->body.source->task->scratch;
    const size_t width = layout->width;
    attribute_word *rows = width ? ARENA_ZEROED(scratch, attribute_word, count * width) : NULL;
    const ply_bindings *bindings = reader->bindings;
    for (const ply_binding *at = bindings->items; rows && at < bindings->items + bindings->count; at++) {
        const value_column *column = &columns[at->property];
        const attribute_kind kind = at->attribute->kind;
        if (kind == ATTRIBUTE_LABEL || kind == ATTRIBUTE_MATERIAL)
            column_to_words(column, &rows[at->word].label, width);
        else if (kind == ATTRIBUTE_FIELD && at->attribute->width == 2)
            split_doubles(reader->body.source, column, at->attribute, &rows[at->word], width);
        else
            column_to_floats(column, kind == ATTRIBUTE_COLOR ? full_brightness(reader, at) : 1,
                             &rows[at->word].real, width);
    }
    const attribute *page = layout_find(layout, ATTRIBUTE_MATERIAL, NULL);
    for (size_t row = 0; rows && page && row < count; row++) {
        uint32_t *label = &rows[row * width + page->offset].label;
        *label = *label < reader->meaning.page_count ? reader->meaning.pages[*label] : NO_MATERIAL;
    }
    return rows;
}

static void put_vertices(reader *reader, const ply_row_group *group, const value_column *columns)
{
    source *source = reader->body.source;
    const uint32_t *axes = reader->meaning.axes;
    bool narrow = true;
    for (size_t axis = 0; axis < 3; axis++)
        narrow &= columns[axes[axis]].type == SCALAR_FLOAT32;
    void *positions =
        arena_take(&source->task->scratch, group->row_count, narrow ? sizeof(float[3]) : sizeof(double[3]));
    const entry_batch batch = {group->first_row, group->row_count, narrow ? positions : NULL,
                               narrow ? NULL : positions,
                               make_rows(reader, &source->tables[0].layout, columns, group->row_count)};
    if (task_failed(source->task))
        return;
    for (size_t axis = 0; axis < 3; axis++)
        if (narrow)
            column_to_floats(&columns[axes[axis]], 1, (float *)positions + axis, 3);
        else
            column_to_doubles(&columns[axes[axis]], (double *)positions + axis, 3);
    source->sink->put_entries(source, 0, &batch);
}

/* A face without texture has an empty list. NULL if there are no lists, or on failure. */
static attribute_word *make_corner_rows(const reader *reader, const ply_row_group *group,
                                        const value_column *columns)
{
    const source *source = reader->body.source;
    const value_column *indices = &columns[reader->meaning.face_indices];
    const size_t width = source->corner_layout.width, corner_count = indices->count * indices->length;
    attribute_word *rows =
        width ? ARENA_ZEROED(&source->task->scratch, attribute_word, corner_count * width) : NULL;
    const ply_bindings *bindings = &reader->meaning.of_corner;
    for (const ply_binding *at = bindings->items; rows && at < bindings->items + bindings->count; at++) {
        const value_column *column = &columns[at->property];
        float *values = ARENA_NEW(&source->task->scratch, float, column->count * column->length);
        if (!values)
            return NULL;
        column_to_floats(column, 1, values, 1);
        attribute_word *to = rows + at->word;
        for (size_t face = 0; face < group->row_count; face++) {
            const size_t size = row_length(indices, face), length = row_length(column, face);
            if (length && length != 2 * size) {
                input_fail(&source->input, "face %" PRIu64 " has %zu corners but %zu texcoord values",
                           group->first_row + face, size, length);
                return NULL;
            }
            for (size_t corner = 0; 2 * corner < length; corner++)
                memcpy(to + corner * width, values + 2 * corner, sizeof(float[2]));
            values += length;
            to += size * width;
        }
    }
    return rows;
}

/* Moves the items of each face that has three corners or more to the front. `sizes` counts corners. */
static void close_gaps(const void *items, size_t item_size, bool per_corner, const uint32_t *sizes,
                       size_t face_count)
{
    char *to = (char *)items;
    const char *from = items;
    for (size_t face = 0; items && face < face_count; face++) {
        const size_t size = item_size * (per_corner ? sizes[face] : 1);
        if (sizes[face] >= 3)
            to = (char *)memmove(to, from, size) + size;
        from += size;
    }
}

/* Some writers store points and lines as faces. */
static void drop_short_faces(reader *reader, face_run *run, uint32_t *sizes)
{
    const source *source = reader->body.source;
    size_t kept = 0;
    for (size_t face = 0; face < run->face_count; face++)
        kept += sizes[face] >= 3;
    if (kept == run->face_count)
        return;
    close_gaps(run->indices, sizeof *run->indices, true, sizes, run->face_count);
    close_gaps(run->long_indices, sizeof *run->long_indices, true, sizes, run->face_count);
    close_gaps(run->corner_rows, source->corner_layout.width * sizeof(attribute_word), true, sizes,
               run->face_count);
    close_gaps(run->face_rows, source->face_layout.width * sizeof(attribute_word), false, sizes,
               run->face_count);
    close_gaps(sizes, sizeof *sizes, false, sizes, run->face_count);
    reader->short_faces += run->face_count - kept;
    run->face_count = kept;
}

static bool are_triangles(const value_column *indices, size_t face_count)
{
    uint32_t differences = indices->lengths ? 0 : indices->length ^ 3;
    for (size_t face = 0; indices->lengths && face < face_count; face++)
        differences |= indices->lengths[face] ^ 3;
    return !differences;
}

static void put_faces(reader *reader, const ply_row_group *group, const value_column *columns)
{
    source *source = reader->body.source;
    arena *scratch = &source->task->scratch;
    const value_column *column = &columns[reader->meaning.face_indices];
    const bool narrow = column->type <= SCALAR_UINT32;
    void *indices =
        arena_take(scratch, column->count * column->length, narrow ? sizeof(uint32_t) : sizeof(uint64_t));
    uint32_t *sizes =
        are_triangles(column, group->row_count) ? NULL : ARENA_NEW(scratch, uint32_t, group->row_count);
    face_run run = {group->first_row,
                    group->row_count,
                    sizes,
                    narrow ? indices : NULL,
                    narrow ? NULL : indices,
                    .corner_rows = make_corner_rows(reader, group, columns),
                    .face_rows = make_rows(reader, &source->face_layout, columns, group->row_count)};
    if (task_failed(source->task))
        return;
    if (narrow)
        column_to_words(column, indices, 1);
    else
        column_to_longs(column, indices);
    if (sizes) {
        for (size_t face = 0; face < group->row_count; face++)
            sizes[face] = row_length(column, face);
        drop_short_faces(reader, &run, sizes);
    }
    source->sink->put_faces(source, &run);
}

static void put_strips(reader *reader, const ply_row_group *group, const value_column *columns)
{
    put_strip_rows(reader->body.source, &columns[reader->meaning.strip_indices], group->row_count,
                   FIRST_STRIP_KEY + group->first_row);
}

/* A header that promises more rows than the file has bytes is left to be refused as truncated. */
static bool admit(source *source, const ply_meaning *meaning)
{
    const uint64_t vertices = meaning->vertices->count, most = source->input.size / 4;
    const uint64_t faces = meaning->strips ? 2 * vertices : meaning->faces->count;
    return vertices > most || faces > most ? source->sink->admit(source, 0, 0)
                                           : source->sink->admit(source, vertices, faces);
}

/* The rows are all alike. A list's value is its first item. */
static stored_value stored_property(const ply_row_groups *groups, uint32_t property)
{
    const ply_property *properties = groups->element->properties;
    size_t offset = 0;
    for (uint32_t i = 0; i <= property; i++)
        offset += (properties[i].is_list ? number_size(properties[i].length_type) : 0) +
                  (i < property ? groups->lengths[i] * number_size(properties[i].type) : 0);
    return (stored_value){(uint32_t)offset, properties[property].type, 1};
}

static stored_table stored_element(const ply_row_groups *groups)
{
    return (stored_table){groups->items->offset, groups->element->count,
                          groups->items->size / groups->items->row_count};
}

static uint32_t list_count(const ply_element *element)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < element->property_count; i++)
        count += element->properties[i].is_list;
    return count;
}

/* Collective, once the vertices are begun. Offers binary triangles with at most colours and normals at their
 * vertices, and gives whether the loader took them. */
static bool offer_rows(const reader *reader, const ply_row_groups *vertices, const ply_row_groups *faces)
{
    source *source = reader->body.source;
    const ply_meaning *meaning = &reader->meaning;
    const ply_property *list = &faces->element->properties[meaning->face_indices];
    if (!vertices->lengths || !faces->lengths || faces->lengths[meaning->face_indices] != 3 ||
        list->type > SCALAR_UINT32 || list_count(vertices->element) + list_count(faces->element) > 1 ||
        source->face_layout.count || source->tables[0].layout.width != meaning->of_vertex.count)
        return false;
    stored_rows rows = {stored_element(vertices), stored_element(faces),
                        .indices = stored_property(faces, meaning->face_indices),
                        .swapped = reader->body.header->swapped};
    rows.corner_count =
        (stored_value){rows.indices.offset - (uint32_t)number_size(list->length_type), list->length_type, 1};
    for (size_t axis = 0; axis < 3; axis++)
        rows.axes[axis] = stored_property(vertices, meaning->axes[axis]);
    for (uint32_t i = 0; i < meaning->of_vertex.count; i++) {
        const ply_binding *at = &meaning->of_vertex.items[i];
        if (at->attribute->kind > ATTRIBUTE_NORMAL || at->word >= MOST_STORED_WORDS)
            return false;
        rows.words[at->word] = stored_property(vertices, at->property);
        rows.words[at->word].divisor =
            at->attribute->kind == ATTRIBUTE_COLOR ? full_brightness(reader, at) : 1;
    }
    return rows.vertices.row_size <= MOST_STORED_ROW_BYTES && rows.faces.row_size <= MOST_STORED_ROW_BYTES &&
           source->sink->offer_rows(source, &rows);
}

/* Collective. */
static void omit_of_rows(reader *reader)
{
    const source *source = reader->body.source;
    const ply_header *header = reader->body.header;
    comm_max(&source->task->comm, reader->body.long_rows, header->element_count);
    for (uint32_t i = 0; i < header->element_count; i++)
        if (reader->body.long_rows[i])
            omit(source->omissions, "values in '%.40s' rows past those that the header declares",
                 header->elements[i].name);
    if (comm_max_of(&source->task->comm, reader->short_faces))
        omit(source->omissions, "faces of fewer than three corners");
}

void ply_read(task *task, source *source)
{
    ply_header header;
    reader reader = {.body = {.source = source, .header = &header}};
    const ply_meaning *meaning = &reader.meaning;
    ply_row_groups groups[PLY_MAX_ELEMENTS];
    if (ply_read_header(&source->input, &task->scratch, &header))
        ply_interpret(source, &header, &reader.meaning);
    const bool admitted = !task_failed(task) && (meaning->faces || meaning->strips) && admit(source, meaning);
    if (task_failed(task) || !admitted || ply_find_groups(&reader.body, groups) != WHITTLE_OK)
        return;

    const ply_row_groups *vertices = &groups[meaning->vertices - header.elements];
    begin_element(&reader, vertices, &meaning->of_vertex);
    if (!meaning->strips && offer_rows(&reader, vertices, &groups[meaning->faces - header.elements]))
        return;
    visit_groups(&reader, vertices, put_vertices, (progress_range){0, 0.3});
    if (meaning->faces) {
        const ply_row_groups *faces = &groups[meaning->faces - header.elements];
        begin_element(&reader, faces, &meaning->of_face);
        visit_groups(&reader, faces, put_faces, (progress_range){0.3, 1});
    }
    if (meaning->strips) {
        const ply_row_groups *strips = &groups[meaning->strips - header.elements];
        if (strips->list_length)
            put_strip_list(&reader.body, strips, FIRST_STRIP_KEY);
        visit_groups(&reader, strips, put_strips, (progress_range){0.3, 1});
    }
    omit_of_rows(&reader);
}
