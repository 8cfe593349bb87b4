/* A lone file of plain bytes is written in place, chunk by chunk. All else goes through slabs. */
#include "io/chunk_arrays.h"
#include "io/paths.h"
#include "io/vtk/describe.h"
#include "io/vtk/encode.h"
#include "io/vtk/vtk.h"
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { PIECE_TRIANGLES = 1 << 19, MOST_PIECES = 256 };

typedef struct piece_start {
    uint64_t vertex, face;
} piece_start;

typedef struct writer {
    task *task;
    vtp_plan plan;
    piece_start starts[MOST_PIECES + 1];
    store *slabs; /* a stream for each array of each piece; NULL for writing in place */
    output *output;
    uint64_t data_offset; /* of the appended data */
} writer;

uint32_t pvtp_piece_count(uint64_t triangles)
{
    return (uint32_t)MIN(triangles / PIECE_TRIANGLES + 1, MOST_PIECES);
}

unsigned vtp_vertex_kinds(const layout *layout, const extras *extras)
{
    (void)extras;
    const attribute *color = layout_find(layout, ATTRIBUTE_COLOR, NULL);
    return ~(KIND_BIT(ATTRIBUTE_MATERIAL) | (color && color->per_face ? KIND_BIT(ATTRIBUTE_COLOR) : 0));
}

/* Collective. */
static void find_pieces(writer *writer, const stitched_mesh *mesh)
{
    uint64_t left[MOST_PIECES + 1][2] = {0}; /* from each piece's start to the end */
    for (size_t i = 0; i < chunk_count(mesh->set); i++) {
        const stitch_start *start = &mesh->starts[i];
        left[start->piece][0] = MAX(left[start->piece][0], mesh->vertex_count - start->vertex);
        left[start->piece][1] = MAX(left[start->piece][1], mesh->face_count - start->face);
    }
    comm_max(&writer->task->comm, *left, sizeof left / sizeof **left);
    for (uint32_t piece = 0; piece <= mesh->piece_count; piece++)
        writer->starts[piece] =
            (piece_start){mesh->vertex_count - left[piece][0], mesh->face_count - left[piece][1]};
}

static bool is_of_points(const vtp_array *array)
{
    return array->section == VTP_POINT_DATA || array->section == VTP_POINTS;
}

static bool is_connectivity(const vtp_plan *plan, const vtp_array *array)
{
    return array == &plan->arrays[plan->count - 2];
}

static size_t row_size(const vtp_plan *plan, const vtp_array *array)
{
    return number_size(array->type) * (is_connectivity(plan, array) ? 3 : array->components);
}

/* Plain binary data starts with its size. */
static size_t header_size(const vtp_plan *plan)
{
    return plan->options->compression || plan->options->encoding == WHITTLE_ENCODING_ASCII ? 0
                                                                                           : sizeof(uint64_t);
}

static void put_bytes(const writer *writer, uint32_t piece, uint32_t index, uint64_t offset,
                      const void *bytes, size_t size)
{
    if (writer->slabs)
        slabs_put(writer->task, writer->slabs, piece * writer->plan.count + index, offset, bytes, size);
    else
        output_write(writer->output, bytes, size,
                     writer->data_offset + writer->plan.arrays[index].offset + offset);
}

static void encode_polygons(const stitched_chunk *chunk, piece_start start, bool connectivity, bool wide,
                            void *to)
{
    const size_t count = (connectivity ? 3 : 1) * (size_t)chunk->mesh.face_count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = connectivity ? chunk->numbers[chunk->mesh.corners[i]] - start.vertex
                                            : 3 * (chunk->first_face - start.face + i + 1);
        if (wide)
            ((uint64_t *)to)[i] = value;
        else
            ((uint32_t *)to)[i] = (uint32_t)value;
    }
}

static void write_chunk(void *context, const stitched_chunk *chunk, arena *scratch)
{
    const writer *writer = context;
    const vtp_plan *plan = &writer->plan;
    const piece_start start = writer->starts[chunk->piece];
    const arena_mark mark = arena_save(scratch);
    for (uint32_t i = 0; i < plan->count; i++, arena_restore(scratch, mark)) {
        const vtp_array *array = &plan->arrays[i];
        const bool of_points = is_of_points(array);
        const size_t size = row_size(plan, array),
                     count = of_points ? chunk->owned_count : chunk->mesh.face_count;
        const uint64_t first =
            of_points ? chunk->first_vertex - start.vertex : chunk->first_face - start.face;
        void *bytes = arena_take(scratch, count, size);
        if (!bytes)
            return;
        if (array->attribute)
            encode_array(chunk, array->attribute, !of_points, (scalar_type)array->type, bytes);
        else if (of_points)
            encode_points(chunk, array->type == SCALAR_FLOAT64, bytes);
        else
            encode_polygons(chunk, start, is_connectivity(plan, array), array->type == NUMBER_INT64, bytes);
        put_bytes(writer, chunk->piece, i, header_size(plan) + first * size, bytes, count * size);
    }
}

static uint64_t data_size(const writer *writer, uint32_t piece, const vtp_array *array)
{
    const piece_start *start = &writer->starts[piece];
    return row_size(&writer->plan, array) *
           (is_of_points(array) ? start[1].vertex - start->vertex : start[1].face - start->face);
}

static void write_arrays(writer *writer, const stitched_mesh *mesh)
{
    const vtp_plan *plan = &writer->plan;
    for (uint32_t piece = 0; writer->task->comm.rank == 0 && piece < mesh->piece_count; piece++)
        for (uint32_t i = 0; i < plan->count; i++)
            put_bytes(writer, piece, i, 0, &(uint64_t){data_size(writer, piece, &plan->arrays[i])},
                      header_size(plan));
    map_stitched(mesh, CHUNK_CONSUME, write_chunk, writer);
}

/* The XML before each of the `arrays`, or with `names` a .pvtp file. Gives its size. Rank 0
 * writes it, unless `offset` is NULL. */
static size_t write_xml(const writer *writer, share arrays, const json_t *names, const uint64_t *offset)
{
    char *text = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&text, &size);
    for (uint64_t i = arrays.begin; to && i < arrays.end; i++)
        vtp_print_before(to, &writer->plan, (uint32_t)i);
    if (to && names)
        pvtp_print(to, &writer->plan, names);
    if (!to || fclose(to) != 0)
        fail(&writer->task->error, WHITTLE_NO_MEMORY, "%s: out of memory", writer->output->path);
    if (offset && writer->task->comm.rank == 0)
        output_write(writer->output, text, size, *offset);
    free(text);
    return size;
}

/* Collective. Without slabs, it leaves room for the arrays. */
static void write_piece(writer *writer, uint32_t piece)
{
    vtp_plan *plan = &writer->plan;
    const share all = {0, plan->count + 1};
    plan->points = writer->starts[piece + 1].vertex - writer->starts[piece].vertex;
    plan->faces = writer->starts[piece + 1].face - writer->starts[piece].face;
    uint64_t offset = writer->data_offset = is_appended(plan) ? write_xml(writer, all, NULL, NULL) : 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        vtp_array *array = &plan->arrays[i];
        const uint64_t size = header_size(plan) + data_size(writer, piece, array);
        offset += is_appended(plan) ? 0 : write_xml(writer, (share){i, i + 1}, NULL, &offset);
        array->offset = offset - writer->data_offset;
        if (writer->slabs)
            write_slabs(writer->output,
                        (slab_array){writer->slabs, piece * plan->count + i, size, array->type,
                                     array->components > 1 ? array->components : 6},
                        &offset);
        else
            offset += size;
    }
    write_xml(writer, (share){is_appended(plan) ? 0 : plan->count, all.end}, NULL,
              is_appended(plan) ? &all.begin : &offset);
    if (is_appended(plan) && writer->task->comm.rank == 0)
        output_write(writer->output, VTP_AFTER_APPENDED, strlen(VTP_AFTER_APPENDED), offset);
}

static void open_writer(writer *writer, output *output, const stitched_mesh *mesh, const extras *extras)
{
    *writer = (struct writer){output->task, .output = output};
    vtp_plan_arrays(&writer->plan, output, mesh, extras);
    find_pieces(writer, mesh);
}

static void fill_slabs(writer *writer, const stitched_mesh *mesh)
{
    writer->slabs = store_create(writer->task);
    write_arrays(writer, mesh);
    store_exchange(writer->task, writer->slabs);
}

void vtp_write(task *task, output *output, const stitched_mesh *mesh, const extras *extras)
{
    writer writer;
    open_writer(&writer, output, mesh, extras);
    const bool is_in_place =
        !output->options->compression && output->options->encoding == WHITTLE_ENCODING_RAW;
    if (!is_in_place)
        fill_slabs(&writer, mesh);
    if (!task_failed(task))
        write_piece(&writer, 0);
    if (is_in_place)
        write_arrays(&writer, mesh);
    store_destroy(writer.slabs);
}

void pvtp_write(task *task, output *main, const stitched_mesh *mesh, const extras *extras)
{
    writer writer;
    open_writer(&writer, main, mesh, extras);
    fill_slabs(&writer, mesh);
    const char *own = path_base_name(main->path);
    json_t *names = json_array();
    for (uint32_t piece = 0; piece < mesh->piece_count && !task_failed(task); piece++) {
        char name[PATH_MAX + 16];
        snprintf(name, sizeof name, "%.*s_%u.vtp", (int)(strlen(own) - strlen(".pvtp")), own, piece);
        json_array_append_new(names, json_string_nocheck(name));
        if (!(writer.output = output_beside(main, name)))
            break;
        writer.output->options = main->options;
        write_piece(&writer, piece);
        output_release(writer.output);
    }
    writer.output = main;
    write_xml(&writer, (share){0, 0}, names, &(uint64_t){0});
    json_decref(names);
    store_destroy(writer.slabs);
}
