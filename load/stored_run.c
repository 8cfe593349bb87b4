#include "load/stored_run.h"
#include "load/localize.h"
#include "load/rows.h"
#include "store/file_range.h"
#include <float.h>
#include <string.h>
#include <sys/param.h>

/* Chosen. A run of more pages could take a second to read from a disk. */
enum { MOST_PAGES = 8192, READ_SIZE = 256 << 10, READ_AHEAD = 8 << 20 };

uint64_t stored_run_count(const stored_file *file)
{
    return (file->rows.faces.count + RUN_TRIANGLES - 1) / RUN_TRIANGLES;
}

/* Has the system read on from `offset` while the run is worked on. */
static void read_ahead(const stored_file *file, uint64_t offset, uint64_t *expected)
{
    const bool continues = *expected >= offset && *expected <= offset + 2 * (uint64_t)READ_AHEAD;
    const uint64_t from = continues ? *expected : offset;
    if (from > offset + READ_AHEAD / 2)
        return;
    *expected = offset + READ_AHEAD;
    expect_range(file->input.file, *expected - from, from);
}

static bool read_rows(const stored_file *file, const stored_table *table, uint64_t first, size_t count,
                      char *to)
{
    return read_range(file->input.file, to, count * table->row_size,
                      table->offset + first * table->row_size) ||
           input_fail(&file->input, "cannot read: %m");
}

static value_column column_of(const stored_file *file, const stored_table *table, char *bytes, size_t count,
                              stored_value value, uint32_t length)
{
    const value_column column = {bytes + value.offset, count, table->row_size, length, value.type, NULL};
    if (file->rows.swapped)
        column_swap_bytes(&column);
    return column;
}

static bool read_indices(const stored_file *file, uint64_t first, size_t count, uint32_t *indices,
                         arena *scratch)
{
    const stored_table *faces = &file->rows.faces;
    const arena_mark mark = arena_save(scratch);
    char *bytes = arena_take(scratch, count, faces->row_size);
    if (!bytes || !read_rows(file, faces, first, count, bytes))
        return false;
    value_column column = column_of(file, faces, bytes, count, file->rows.corner_count, 1);
    column_to_words(&column, indices, 1);
    uint32_t differences = 0;
    for (size_t face = 0; face < count; face++)
        differences |= indices[face] ^ 3;
    column = column_of(file, faces, bytes, count, file->rows.indices, 3);
    column_to_words(&column, indices, 1);
    arena_restore(scratch, mark);
    return !differences || input_fail(&file->input, "not all faces are triangles");
}

static uint32_t keep_valid_faces(uint32_t *indices, uint32_t face_count)
{
    uint32_t kept = 0;
    for (const uint32_t *face = indices; face < indices + 3 * (size_t)face_count; face += 3) {
        const bool is_valid = face[0] != face[1] && face[1] != face[2] && face[2] != face[0];
        memmove(indices + 3 * (size_t)kept, face, sizeof(uint32_t[3]));
        kept += is_valid;
    }
    return kept;
}

/* Sets the mesh's corners and tags, and the neighbourhoods. */
static bool connect_faces(const stored_file *file, uint32_t *indices, uint32_t face_count, arena *arena,
                          stored_run *run)
{
    const arena_mark mark = arena_save(arena);
    const uint32_t corner_count = 3 * face_count;
    uint16_t *locals = ARENA_NEW(arena, uint16_t, corner_count);
    uint64_t *distinct = ARENA_NEW(arena, uint64_t, corner_count);
    const uint32_t count =
        arena_failed(arena) ? 0 : localize_indices(indices, NULL, corner_count, locals, distinct, arena);
    neighbourhood *around = neighbourhoods_of(distinct, count, arena);
    if (!mesh_allocate(&run->mesh, &file->layout, count, face_count, arena))
        return false;
    const bool is_valid = mix_triangles(locals, face_count, around);
    uint64_t highest = 0;
    uint32_t locked = 0;
    for (uint32_t v = 0; v < count; v++) {
        highest = MAX(highest, distinct[v]);
        locked += around[v].neighbours != 0;
        run->mesh.vertices[v].tag = distinct[v] | (around[v].neighbours ? VERTEX_SHARED | VERTEX_LOCKED : 0);
    }
    if (highest >= file->rows.vertices.count)
        return input_fail(&file->input, "a face has the index of a missing vertex");
    if (!is_valid) {
        arena_restore(arena, mark);
        return connect_faces(file, indices, keep_valid_faces(indices, face_count), arena, run);
    }
    local_index *corners = run->mesh.corners;
    for (size_t corner = 0; corner < corner_count; corner++)
        corners[corner] = locals[corner];
    run->around = around;
    run->locked_count = locked;
    return true;
}

/* `numbers` has room for each vertex. */
static bool sort_by_page(stored_run *run, uint32_t *numbers, arena *arena)
{
    const uint32_t count = run->mesh.vertex_count;
    uint16_t *by_page = ARENA_NEW(arena, uint16_t, count), *page_of = ARENA_NEW(arena, uint16_t, count);
    uint64_t *distinct = ARENA_NEW(arena, uint64_t, count);
    if (arena_failed(arena))
        return false;
    for (uint32_t v = 0; v < count; v++)
        numbers[v] = (uint32_t)run->mesh.vertices[v].tag >> PAGE_BITS;
    run->page_count = localize_indices(numbers, NULL, count, page_of, distinct, arena);
    keyed *pages = ARENA_NEW(arena, keyed, 2 * (size_t)run->page_count);
    uint32_t *places = ARENA_ZEROED(arena, uint32_t, run->page_count);
    if (arena_failed(arena))
        return false;
    for (uint32_t page = 0; page < run->page_count; page++)
        pages[page] = (keyed){distinct[page], page};
    sort_keyed(pages, pages + run->page_count, run->page_count);
    for (uint32_t v = 0; v < count; v++)
        places[page_of[v]]++;
    for (uint32_t i = 0, end = 0; i < run->page_count; i++) {
        const uint32_t begin = end;
        end += places[pages[i].value];
        places[pages[i].value] = begin;
        pages[i].value = end;
    }
    for (uint32_t v = 0; v < count; v++)
        by_page[places[page_of[v]]++] = (uint16_t)v;
    run->pages = pages;
    run->by_page = by_page;
    return true;
}

bool stored_run_read_faces(stored_file *file, uint64_t number, arena *arena, stored_run *run)
{
    const stored_table *faces = &file->rows.faces;
    const uint64_t first = number * RUN_TRIANGLES;
    const uint32_t count = (uint32_t)MIN(RUN_TRIANGLES, faces->count - first);
    *run = (stored_run){.number = number};
    if (number == file->next_run)
        read_ahead(file, faces->offset + (first + count) * faces->row_size, &file->faces_expected);
    uint32_t *indices = ARENA_NEW(arena, uint32_t, 3 * (size_t)count);
    if (!indices || !read_indices(file, first, count, indices, arena) ||
        !connect_faces(file, indices, count, arena, run) || !sort_by_page(run, indices, arena))
        return false;
    run->left_out = count - run->mesh.face_count;
    return run->page_count <= MOST_PAGES || input_fail(&file->input, "the vertices are out of order");
}

/* Neighbouring pages, which one call reads. */
typedef struct page_span {
    uint32_t next_page;
    uint32_t begin, end;   /* in `by_page` */
    uint64_t first, count; /* of the file's vertices */
} page_span;

/* Starts from all zeroes. A span has at most READ_SIZE bytes. */
static bool next_span(const stored_file *file, const stored_run *run, page_span *span)
{
    const stored_table *table = &file->rows.vertices;
    const uint32_t page = span->next_page, most = READ_SIZE / PAGE_VERTICES / table->row_size;
    if (page == run->page_count)
        return false;
    uint32_t next = page + 1;
    while (next < run->page_count && next - page < most &&
           run->pages[next].key - run->pages[page].key == next - page)
        next++;
    const uint64_t first = run->pages[page].key << PAGE_BITS;
    *span = (page_span){next, span->end, (uint32_t)run->pages[next - 1].value, first,
                        MIN((uint64_t)(next - page) << PAGE_BITS, table->count - first)};
    return true;
}

/* In order, a run's fullest span shows where the next runs' vertices are, and the rest were read before.
 * After a jump, the disk gets all spans at once. */
static void expect_vertices(stored_file *file, const stored_run *run)
{
    const stored_table *table = &file->rows.vertices;
    page_span fullest = {0};
    for (page_span span = {0}; next_span(file, run, &span);) {
        fullest = span.end - span.begin > fullest.end - fullest.begin ? span : fullest;
        if (run->number != file->next_run)
            expect_range(file->input.file, span.count * table->row_size,
                         table->offset + span.first * table->row_size);
    }
    if (run->number == file->next_run)
        read_ahead(file, table->offset + fullest.first * table->row_size, &file->vertices_expected);
    file->next_run = run->number + 1;
}

static inline __attribute__((always_inline)) void copy_rows(const stored_run *run, page_span span,
                                                            const char *from, size_t size, char *to)
{
    const vertex *vertices = run->mesh.vertices;
    for (const uint16_t *at = run->by_page + span.begin, *end = run->by_page + span.end; at < end; at++)
        memcpy(to + *at * size, from + (vertex_id(&vertices[*at]) - span.first) * size, size);
}

static bool gather_rows(stored_file *file, const stored_run *run, char *to, arena *scratch)
{
    const stored_table *table = &file->rows.vertices;
    char *buffer = ARENA_NEW(scratch, char, READ_SIZE);
    expect_vertices(file, run);
    for (page_span span = {0}; buffer && next_span(file, run, &span);) {
        if (!read_rows(file, table, span.first, span.count, buffer))
            return false;
        if (table->row_size == sizeof(float[3]))
            copy_rows(run, span, buffer, sizeof(float[3]), to);
        else
            copy_rows(run, span, buffer, table->row_size, to);
    }
    return buffer != NULL;
}

static bool are_in_range(const mesh *mesh)
{
    int in_range = 1;
    for (const vertex *at = mesh->vertices; at < mesh->vertices + mesh->vertex_count; at++)
        in_range &= fabs(at->position[0]) + fabs(at->position[1]) + fabs(at->position[2]) <= FLT_MAX;
    return in_range;
}

bool stored_run_read_vertices(stored_file *file, stored_run *run, arena *scratch)
{
    const stored_table *table = &file->rows.vertices;
    mesh *mesh = &run->mesh;
    const size_t count = mesh->vertex_count, width = file->layout.width;
    const arena_mark mark = arena_save(scratch);
    char *bytes = arena_take(scratch, count, table->row_size);
    if (!bytes || !gather_rows(file, run, bytes, scratch))
        return false;
    for (size_t axis = 0; axis < 3; axis++) {
        const value_column column = column_of(file, table, bytes, count, file->rows.axes[axis], 1);
        column_to_doubles(&column, (double *)mesh->vertices + axis, sizeof(vertex) / sizeof(double));
    }
    for (size_t word = 0; word < width; word++) {
        const value_column column = column_of(file, table, bytes, count, file->rows.words[word], 1);
        column_to_floats(&column, file->rows.words[word].divisor, &mesh->attributes[word].real, width);
    }
    for (attribute_word *at = mesh->attributes; at < mesh->attributes + count * width; at++)
        at->real = finite_value(at->real);
    const bool is_read = (are_in_range(mesh) || input_fail(&file->input, "a coordinate is out of range")) &&
                         make_unit_normals(mesh, scratch);
    arena_restore(scratch, mark);
    return is_read;
}
