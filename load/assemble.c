#include "io/gltf/kept.h"
#include "io/polygon.h"
#include "load/rows.h"
#include "mesh/hash.h"
#include "mesh/rounding.h"
#include <inttypes.h>
#include <string.h>

/* One run on its way to a chunk. */
typedef struct assembly {
    const loader *loader;
    arena *scratch;
    row_map maps[PLACE_COUNT], field_map; /* the last is for the fields of faces */
    attribute_word defaults[MAX_ROW_WORDS];

    const run_header *header;
    const void *parts[RUN_PART_COUNT];
    const attribute_word **entry_rows[SOURCE_TABLES]; /* of tables 1 and 2, by local number; or NULL */
    mesh points;                                      /* the vertices as the file has them, and no faces */
    bool has_open;
    attribute_word *face_rows; /* of the chunk's face fields */
} assembly;

static void place_vertices(assembly *assembly, uint64_t block, const entries_view *entries)
{
    vertex *vertices = assembly->points.vertices;
    uint8_t states = 0;
    for (size_t i = 0; i < entries->header.count; i++) {
        const request_key key = entries->keys[i];
        const uint8_t state = entries->states[i];
        entry_position(entries, i, vertices[key.local].position);
        vertices[key.local].tag = (block << BLOCK_BITS | key.entry) |
                                  (state == ENTRY_PRIVATE ? 0 : VERTEX_SHARED) |
                                  (state == ENTRY_OPEN ? VERTEX_LOCKED : 0); /* a mark until it is welded */
        states |= state;
    }
    assembly->has_open |= (states & ENTRY_OPEN) != 0;
    for (size_t i = 0; entries->header.width && i < entries->header.count; i++)
        map_row(&assembly->maps[0], entries->rows + i * entries->header.width,
                mesh_row(&assembly->points, entries->keys[i].local));
}

static void place_soup(assembly *assembly)
{
    const entries_view entries = view_entries((void *)assembly->parts[RUN_SOUP]);
    for (size_t i = 0; i < entries.header.count; i++) {
        entry_position(&entries, i, assembly->points.vertices[i].position);
        assembly->points.vertices[i].tag = VERTEX_LOCKED;
    }
    assembly->has_open = true;
}

/* The meshes of a kept scene weld only to themselves. */
static global_id id_of_open_vertex(const assembly *assembly, const vertex *at)
{
    const kept_scene *scene = assembly->loader->extras->scene;
    const mesh *points = &assembly->points;
    const uint32_t mesh = scene ? mesh_number(scene, points, (local_index)(at - points->vertices)) : 0;
    return welded_id(at->position) ^ (hash_mix(mesh) & VERTEX_ID_MASK >> 1);
}

/* Open vertices get their ids only here, since those must follow from the positions as they are kept. */
static void finish_positions(assembly *assembly)
{
    const loader *loader = assembly->loader;
    const bool rounds = !loader->needs_doubles && loader->files[assembly->header->file].decimal;
    vertex *const begin = assembly->points.vertices, *const end = begin + assembly->points.vertex_count;
    for (vertex *at = begin; (loader->recenter || rounds) && at < end; at++)
        for (size_t axis = 0; axis < 3; axis++)
            at->position[axis] =
                (rounds ? round_to_float(at->position[axis]) : at->position[axis]) - loader->offset[axis];
    for (vertex *at = begin; assembly->has_open && at < end; at++)
        if (at->tag & VERTEX_LOCKED)
            at->tag = id_of_open_vertex(assembly, at) | VERTEX_SHARED;
}

static bool gather_points(assembly *assembly, record_list answers)
{
    const layout *layout = &assembly->loader->layout;
    const uint32_t *distinct = assembly->header->distinct;
    mesh_allocate(&assembly->points, layout, distinct[0], 0, assembly->scratch);
    for (int table = 1; table < SOURCE_TABLES; table++)
        assembly->entry_rows[table] =
            ARENA_ZEROED(assembly->scratch, const attribute_word *, distinct[table]);
    if (arena_failed(assembly->scratch))
        return false;
    for (local_index v = 0; assembly->maps[0].width < layout->width && v < distinct[0]; v++)
        memcpy(mesh_row(&assembly->points, v), assembly->defaults, layout->width * sizeof(attribute_word));

    assembly->has_open = false;
    if (assembly->parts[RUN_SOUP])
        place_soup(assembly);
    for (const record *answer = answers.items; answer < answers.items + answers.count; answer++) {
        const entries_view entries = view_entries(answer->bytes);
        const uint64_t table = answer->order % SOURCE_TABLES;
        if (table == 0)
            place_vertices(assembly, block_number(assembly->loader, answer->order / SOURCE_TABLES), &entries);
        for (size_t i = 0; table && i < entries.header.count; i++)
            assembly->entry_rows[table][entries.keys[i].local] = entries.rows + i * entries.header.width;
    }
    finish_positions(assembly);
    return true;
}

/* Makes a chunk triangle by triangle, with one vertex for each distinct row at a point. */
typedef struct assembler {
    const assembly *assembly;
    const local_index *welded; /* for each of the file's vertices, the first at its point */
    mesh *chunk;
    local_index *first_vertex; /* of each point */
    local_index *further;      /* a table of the other vertices, by point and row */
    local_index *point_of;
    size_t mask;
} assembler;

static void corner_row(const assembly *assembly, size_t face, size_t corner, attribute_word *row)
{
    const uint16_t *vertices = assembly->parts[RUN_LOCALS];
    const row_map *maps = assembly->maps;
    const attribute_word *own = mesh_row(&assembly->points, vertices[corner]);
    for (uint32_t word = 0; word < assembly->points.layout->width; word++)
        row[word] = own[word];
    for (int table = 1; table < SOURCE_TABLES; table++) {
        const uint16_t *locals = assembly->parts[RUN_LOCALS + table];
        if (locals && assembly->entry_rows[table][locals[corner]])
            map_row(&maps[table], assembly->entry_rows[table][locals[corner]], row);
    }
    const attribute_word *face_rows = assembly->parts[RUN_FACE_ROWS];
    const attribute_word *corner_rows = assembly->parts[RUN_CORNER_ROWS];
    if (face_rows)
        map_row(&maps[PLACE_FACE], face_rows + face * maps[PLACE_FACE].width, row);
    if (corner_rows)
        map_row(&maps[PLACE_CORNER], corner_rows + corner * maps[PLACE_CORNER].width, row);
}

static bool has_row(const mesh *chunk, local_index v, const attribute_word *row)
{
    uint32_t differences = 0;
    for (uint32_t word = 0; word < chunk->layout->width; word++)
        differences |= mesh_row(chunk, v)[word].label ^ row[word].label;
    return !differences;
}

static local_index *further_slot(const assembler *assembler, local_index point, const attribute_word *row)
{
    uint64_t hash = hash_mix(point);
    for (uint32_t word = 0; word < assembler->chunk->layout->width; word++)
        hash = hash_mix(hash + row[word].label);
    local_index *table = assembler->further;
    size_t slot = hash & assembler->mask;
    while (table[slot] != NO_INDEX &&
           !(assembler->point_of[table[slot]] == point && has_row(assembler->chunk, table[slot], row)))
        slot = (slot + 1) & assembler->mask;
    return &table[slot];
}

static local_index corner_vertex(assembler *assembler, local_index point, size_t face, size_t corner)
{
    mesh *chunk = assembler->chunk;
    attribute_word *row = mesh_row(chunk, chunk->vertex_count);
    if (chunk->layout->width)
        corner_row(assembler->assembly, face, corner, row);
    local_index *slot = &assembler->first_vertex[point];
    const local_index first = *slot;
    if (first != NO_INDEX && !has_row(chunk, first, row)) {
        chunk->vertices[first].tag |= VERTEX_SHARED;
        slot = further_slot(assembler, point, row);
    }
    if (*slot == NO_INDEX) {
        *slot = chunk->vertex_count++;
        chunk->vertices[*slot] =
            first == NO_INDEX ? assembler->assembly->points.vertices[point] : chunk->vertices[first];
        assembler->point_of[*slot] = point;
    }
    return *slot;
}

static void copy_face_fields(const assembly *assembly, size_t face, size_t triangle)
{
    const attribute_word *rows = assembly->parts[RUN_FACE_ROWS];
    if (rows)
        map_row(&assembly->field_map, rows + face * assembly->field_map.width,
                assembly->face_rows + triangle * assembly->loader->face_layout.width);
}

/* `picked` are three of the corners of the face that begins at corner `base`. */
static void add_triangle(assembler *assembler, size_t face, size_t base, const uint32_t picked[3])
{
    const uint16_t *vertices = assembler->assembly->parts[RUN_LOCALS];
    local_index points[3];
    for (int i = 0; i < 3; i++)
        points[i] = assembler->welded[vertices[base + picked[i]]];
    if (points[0] == points[1] || points[1] == points[2] || points[2] == points[0])
        return;
    copy_face_fields(assembler->assembly, face, assembler->chunk->face_count);
    local_index *corners = assembler->chunk->corners + 3 * (size_t)assembler->chunk->face_count++;
    for (int i = 0; i < 3; i++)
        corners[i] = corner_vertex(assembler, points[i], face, base + picked[i]);
}

static void add_polygon(assembler *assembler, size_t face, size_t base, uint32_t size)
{
    const assembly *assembly = assembler->assembly;
    const uint16_t *vertices = assembly->parts[RUN_LOCALS];
    const arena_mark mark = arena_save(assembly->scratch);
    double(*outline)[3] = arena_take(assembly->scratch, size, sizeof *outline);
    uint32_t *triangles = ARENA_NEW(assembly->scratch, uint32_t, 3 * (size_t)size);
    if (arena_failed(assembly->scratch))
        return;
    for (uint32_t i = 0; i < size; i++)
        memcpy(outline[i], assembly->points.vertices[vertices[base + i]].position, sizeof *outline);
    if (polygon_triangulate((const double(*)[3])outline, size, triangles, assembly->scratch))
        for (size_t i = 0; i < size - 2; i++)
            add_triangle(assembler, face, base, triangles + 3 * i);
    arena_restore(assembly->scratch, mark);
}

static bool build_chunk(const assembly *assembly, mesh *chunk)
{
    arena *scratch = assembly->scratch;
    const run_header *header = assembly->header;
    const layout *layout = assembly->points.layout;
    const uint32_t most = layout->width ? header->corner_count : header->distinct[0];
    assembler assembler = {assembly, mesh_points(&assembly->points, scratch), chunk,
                           .mask = hash_table_size(layout->width ? most : 0) - 1};
    mesh_allocate(chunk, layout, most + 1, header->corner_count - 2 * header->face_count, scratch);
    assembler.first_vertex = ARENA_NO_INDICES(scratch, header->distinct[0]);
    assembler.further = ARENA_NO_INDICES(scratch, assembler.mask + 1);
    assembler.point_of = ARENA_NEW(scratch, local_index, most);
    if (arena_failed(scratch))
        return false;
    chunk->vertex_count = chunk->face_count = 0;

    const uint32_t *sizes = assembly->parts[RUN_SIZES];
    for (size_t face = 0, base = 0; face < header->face_count; face++) {
        const uint32_t size = sizes ? sizes[face] : 3;
        if (size == 3)
            add_triangle(&assembler, face, base, (const uint32_t[]){0, 1, 2});
        else
            add_polygon(&assembler, face, base, size);
        base += size;
    }
    return !arena_failed(scratch);
}

bool has_coincident_vertices(const mesh *points, arena *scratch)
{
    const local_index *welded = mesh_points(points, scratch);
    local_index moved = 0;
    for (local_index v = 0; welded && v < points->vertex_count; v++)
        moved |= welded[v] ^ v;
    return moved != 0;
}

/* Most runs are valid triangles over vertices that need no splitting or welding, and are a chunk already. */
static bool take_as_it_is(const assembly *assembly, mesh *chunk)
{
    if (!assembly->header->valid)
        return false;
    for (int part = RUN_LOCALS + 1; part < RUN_SOUP; part++)
        if (assembly->parts[part] && (part != RUN_FACE_ROWS || assembly->maps[PLACE_FACE].count))
            return false;
    *chunk = assembly->points;
    chunk->face_count = assembly->header->face_count;
    chunk->corners = ARENA_NEW(assembly->scratch, local_index, assembly->header->corner_count);
    if (!chunk->corners || (assembly->has_open && has_coincident_vertices(chunk, assembly->scratch)))
        return false;
    const uint16_t *from = assembly->parts[RUN_LOCALS];
    local_index *to = chunk->corners;
    const size_t count = assembly->header->corner_count;
    for (size_t corner = 0; corner < count; corner++)
        to[corner] = from[corner];
    for (size_t face = 0; assembly->field_map.count && face < chunk->face_count; face++)
        copy_face_fields(assembly, face, face);
    return true;
}

static void assemble_run(assembly *assembly, uint32_t run, distributed_mesh *set)
{
    const loader *loader = assembly->loader;
    const record_list parts = store_read(loader->runs, run, STORE_CONSUME, assembly->scratch);
    const record_list answers =
        store_read(loader->answers[run / loader->runs_per_store], run, STORE_CONSUME, assembly->scratch);
    if (arena_failed(assembly->scratch))
        return;
    memset(assembly->parts, 0, sizeof assembly->parts);
    for (size_t i = 0; i < parts.count; i++)
        assembly->parts[parts.items[i].order] = parts.items[i].bytes;
    const run_header *header = assembly->header = parts.items[0].bytes;
    const loaded_file *file = &loader->files[header->file];
    for (int place = 0; place < PLACE_COUNT; place++)
        map_layout(&loader->layouts[file->layouts][place], &loader->layout, &assembly->maps[place]);
    map_layout(&loader->layouts[file->layouts][PLACE_FACE], &loader->face_layout, &assembly->field_map);
    const size_t face_size = loader->face_layout.width * sizeof(attribute_word);
    assembly->face_rows =
        arena_take_zeroed(assembly->scratch, header->corner_count - 2 * header->face_count, face_size);
    mesh chunk;
    if (!gather_points(assembly, answers) ||
        !(take_as_it_is(assembly, &chunk) || build_chunk(assembly, &chunk)) ||
        !make_unit_normals(&chunk, assembly->scratch))
        return;
    map_labels(loader, file, &chunk);
    const uint64_t first_face =
        header->given < loader->first_regrouped ? file->first_face : loader->face_count;
    const uint64_t order = first_face + loader->given[header->given].value + header->first_triangle;
    if (chunk_add(set, order, &chunk) && chunk.face_count * face_size > 0)
        store_put_copy(set->payloads, loader->rank, order, 0, assembly->face_rows,
                       chunk.face_count * face_size);
}

void warn_of_left_out(task *task, uint64_t triangles)
{
    if (triangles && !task_failed(task))
        task_warn(task, "left out: %" PRIu64 " of the input's triangles, which have two corners at one point",
                  triangles);
}

void assemble_chunks(loader *loader, distributed_mesh *set)
{
    task *task = loader->task;
    assembly assembly = {.loader = loader, .scratch = &task->scratch};
    default_row(&loader->layout, assembly.defaults);
    for (work_loop run = loop_over(task, (share){0, loader->run_count}, 1, ASSEMBLING); loop_next(&run);)
        assemble_run(&assembly, (uint32_t)run.index, set);
}
