/* Every collective call, stopped at each of its steps on each rank alone: by a cancel, by a lack of memory
 * and by a disk error. All ranks must return the same failure, and leave an older output as it was.
 *
 * A step is a call stack that can fail. A first run lists them, and each then gets a run of its own. The
 * linker sends the library's allocations, reads and writes through the wrappers below. Without a launcher,
 * the ranks are two threads. */
#include "store/file_range.h"
#include "store/store.h"
#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <whittle/whittle.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define EXPECT(condition) expect(condition, #condition)

enum { MOST_STEPS = 1 << 14, MOST_FRAMES = 64, HANG_SECONDS = 120, THREADS = 2 };

typedef enum cause { CANCEL, MEMORY, DISK, CAUSE_COUNT } cause;

static MPI_Comm world;
static int rank, size = 1;

static bool is_listing, is_thorough;
static size_t stride = 1; /* among the steps that are tried */

/* One for each thread. */
static struct trial {
    uint64_t calls, failing_call; /* of all that can fail, counted from 1 */
    bool met[CAUSE_COUNT];        /* since the ranks last talked */
    uint64_t stacks[MOST_STEPS], steps[MOST_STEPS];
    size_t stack_count, step_count;
} trials[THREADS];

static struct trial *own_trial(void)
{
    return &trials[gettid() != getpid()];
}

static void expect(bool condition, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "rank %d expected %s\n", rank, text);
    abort();
}

static void note_step(struct trial *trial)
{
    void *frames[MOST_FRAMES];
    const uint64_t stack = XXH3_64bits(frames, (size_t)backtrace(frames, MOST_FRAMES) * sizeof *frames);
    for (size_t i = 0; i < trial->stack_count; i++)
        if (trial->stacks[i] == stack)
            return;
    EXPECT(trial->stack_count < MOST_STEPS);
    trial->stacks[trial->stack_count++] = stack;
    if (trial->stack_count % stride == 0)
        trial->steps[trial->step_count++] = trial->calls;
}

static bool fails_now(cause cause)
{
    struct trial *trial = own_trial();
    trial->calls++;
    if (is_listing && (is_thorough || size == 1 || cause == CANCEL || !trial->met[cause]))
        note_step(trial);
    trial->met[cause] = true;
    return trial->calls == trial->failing_call;
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm comm)
{
    EXPECT(type != MPI_UINT64_T || operation == MPI_SUM); /* MPICH 4.0 would compare them as signed */
    memset(trials->met, 0, sizeof trials->met);
    return PMPI_Allreduce(from, to, count, type, operation, comm);
}

static bool keep_going(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage, (void)fraction;
    return !fails_now(CANCEL);
}

static bool lacks_memory(error_info *error)
{
    return fails_now(MEMORY) && fail(error, WHITTLE_NO_MEMORY, "out of memory on rank %d", rank);
}

static bool disk_fails(void)
{
    errno = EIO;
    return fails_now(DISK);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(arena_take) __real_arena_take;
__typeof__(log_reserve) __real_log_reserve;
__typeof__(read_range) __real_read_range;
__typeof__(write_range) __real_write_range;

void *__wrap_arena_take(arena *arena, size_t count, size_t item_size)
{
    return lacks_memory(arena->error) ? NULL : __real_arena_take(arena, count, item_size);
}

char *__wrap_log_reserve(record_log *log, size_t bytes)
{
    return lacks_memory(log->pool->arena->error) ? NULL : __real_log_reserve(log, bytes);
}

bool __wrap_read_range(int file, void *to, size_t bytes, uint64_t offset)
{
    return !disk_fails() && __real_read_range(file, to, bytes, offset);
}

bool __wrap_write_range(int file, const void *from, size_t bytes, uint64_t offset)
{
    return !disk_fails() && __real_write_range(file, from, bytes, offset);
}
// NOLINTEND(bugprone-reserved-identifier)

typedef struct call call;
typedef whittle_status call_maker(const whittle_job *job, const call *call, whittle_outcome *outcome);

struct call {
    const char *name;
    call_maker *make;
    const char *input, *output;
    whittle_simplify_options options; /* only the limits, the join and no_intersections */
    bool has_checkpoint;
};

static whittle_files files_of(const call *call)
{
    return (whittle_files){.inputs = &call->input, .input_count = 1, .output = call->output};
}

/* A rippled strip for each rank, which meets the next rank's. */
static whittle_mesh own_block(void)
{
    enum { SIDE = 10, ROW = SIDE + 1, VERTICES = ROW * ROW, TRIANGLES = 2 * SIDE * SIDE };
    static float positions[VERTICES][3], heat[VERTICES];
    static uint32_t indices[3 * TRIANGLES];
    static const char *const names[] = {"heat"};
    uint32_t *index = indices;
    for (uint32_t v = 0; v < VERTICES; v++) {
        const uint32_t column = v % ROW, row = v / ROW;
        const float x = (float)(column + SIDE * (uint32_t)rank), y = (float)row;
        memcpy(positions[v], (float[]){x, y, sinf(x / 3) * cosf(y / 2)}, sizeof *positions);
        heat[v] = x;
        const uint32_t corners[] = {0, 1, ROW + 1, 0, ROW + 1, ROW};
        for (int corner = 0; corner < 6 && column < SIDE && row < SIDE; corner++)
            *index++ = v + corners[corner];
    }
    return (whittle_mesh){VERTICES,       TRIANGLES,        .positions = positions[0], .indices = indices,
                          .fields = heat, .field_count = 1, .field_names = names};
}

static whittle_simplify_options options_of(const call *call)
{
    whittle_simplify_options options = whittle_simplify_defaults();
    options.target_ratio = call->options.target_ratio;
    options.max_error = call->options.max_error;
    options.join = call->options.join;
    options.no_intersections = call->options.no_intersections;
    return options;
}

/* Defines a call_maker from an expression that fills `report`. */
#define MAKER(name, report_type, expression)                                                                 \
    static whittle_status name(const whittle_job *job, const call *call, whittle_outcome *outcome)           \
    {                                                                                                        \
        __attribute__((unused)) const whittle_files files = files_of(call);                                  \
        __attribute__((unused)) const whittle_mesh block = own_block();                                      \
        __attribute__((unused)) const whittle_simplify_options options = options_of(call);                   \
        __attribute__((unused)) const whittle_hierarchy_options limits = whittle_hierarchy_defaults();       \
        report_type report;                                                                                  \
        const whittle_status status = (expression);                                                          \
        *outcome = report.outcome;                                                                           \
        return status;                                                                                       \
    }

MAKER(simplify_files, whittle_simplify_report, whittle_simplify_files(job, &files, &options, &report))
MAKER(convert_files, whittle_convert_report, whittle_convert_files(job, &files, &report))
MAKER(save_mesh, whittle_convert_report, whittle_save_mesh(job, &block, call->output, &report))
MAKER(hierarchy_files, whittle_hierarchy_report, whittle_hierarchy_files(job, &files, &limits, &report))
MAKER(baked_hierarchy, whittle_hierarchy_report,
      whittle_hierarchy_files(job, &files,
                              &(whittle_hierarchy_options){128, 128, .textures = WHITTLE_TEXTURES_BAKE},
                              &report))
MAKER(hierarchy_mesh, whittle_hierarchy_report,
      whittle_hierarchy_mesh(job, &block, call->output, &limits, &report))
MAKER(tiles_files, whittle_tiles_report,
      whittle_tiles_files(job, &files, &(whittle_tiles_options){.tile_triangles = 256}, &report))
MAKER(verify, whittle_convert_report, whittle_hierarchy_verify(job, call->input, NULL, &report.outcome))
MAKER(cut_files, whittle_cut_report, whittle_cut_files(job, &files, &(whittle_cut_options){0}, &report))
MAKER(info_files, whittle_info_report, whittle_info_files(job, &files, &report))
MAKER(estimate_files, whittle_convert_report,
      whittle_estimate_files(job, &files, &(whittle_estimate){0}, &report.outcome))
MAKER(plan_files, whittle_plan, whittle_plan_files(job, &files, &(whittle_plan_options){0}, &report))
MAKER(generate_file, whittle_generate_report,
      whittle_generate_file(job, call->output, &(whittle_generate_options){.triangles = 300}, &report))
MAKER(compare_files, whittle_compare_report,
      whittle_compare_files(job, &files, &files, &(whittle_compare_options){.heatmap = call->output},
                            &report))
MAKER(draw_files, whittle_compare_report,
      whittle_compare_files(job, &files, &files, &(whittle_compare_options){.image = call->output}, &report))

MAKER(generate_textured, whittle_generate_report,
      whittle_generate_files(job,
                             &(whittle_files){.output = call->output,
                                              .version = WHITTLE_INTERFACE_VERSION,
                                              .image_format = WHITTLE_IMAGE_JPEG},
                             &(whittle_generate_options){WHITTLE_SHAPE_SCAN, 500, .texels = 10000}, &report))
MAKER(publish_files, whittle_convert_report,
      whittle_convert_files(job,
                            &(whittle_files){&call->input, 1, call->output,
                                             .version = WHITTLE_INTERFACE_VERSION, .up = WHITTLE_UP_Z,
                                             .normals = WHITTLE_NORMALS_SMOOTH,
                                             .compression = WHITTLE_COMPRESSION_DRACO},
                            &report))

MAKER(compress_pieces, whittle_convert_report,
      whittle_convert_files(job,
                            &(whittle_files){
                                &call->input, 1, call->output, .version = WHITTLE_INTERFACE_VERSION,
                                .compression = WHITTLE_COMPRESSION_ZLIB, .encoding = WHITTLE_ENCODING_INLINE},
                            &report))

static whittle_status simplify_chain(const whittle_job *job, const call *call, whittle_outcome *outcome)
{
    whittle_files files = files_of(call);
    files.output = "level{}.ply";
    whittle_simplify_options levels[] = {options_of(call), options_of(call)};
    levels[1].target_ratio /= 2;
    levels[1].dump = ".";
    whittle_simplify_report reports[2];
    const whittle_status status = whittle_simplify_chain(job, &files, levels, 2, reports);
    *outcome = reports[1].outcome;
    return status;
}

static whittle_status simplify_mesh(const whittle_job *job, const call *call, whittle_outcome *outcome)
{
    whittle_mesh block = own_block();
    const whittle_array flux = {"flux", block.positions, WHITTLE_FLOAT32, 1, .per_face = true};
    block.arrays = &flux;
    block.array_count = 1;
    block.wants_source_vertices = true;
    const whittle_simplify_options options = options_of(call);
    whittle_mesh result;
    whittle_simplify_report report;
    const whittle_status status = whittle_simplify_mesh(job, &block, &options, &result, &report);
    EXPECT(status == WHITTLE_OK || (!result.indices && !result.fields && !result.source_vertices));
    whittle_mesh_free(&result);
    *outcome = report.outcome;
    return status;
}

/* Rank 0 fills it, so the same must come back from all. */
static void share_from(int root, void *bytes, size_t count)
{
    if (size > 1)
        MPI_Bcast(bytes, (int)count, MPI_BYTE, root, world);
}

/* Removes the files of a folder, and gives how many of them had a temporary's name. */
static int empty_folder(const char *path, const char *prefix)
{
    int temporaries = 0;
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        temporaries += strncmp(entry->d_name, ".whittle", 8) == 0;
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
    return temporaries;
}

static __attribute__((noinline)) whittle_status attempt(const call *call, whittle_outcome *outcome)
{
    const whittle_job job = {size > 1 ? &world : NULL, .progress = keep_going,
                             .checkpoint = call->has_checkpoint ? "saved" : NULL, .threads = THREADS};
    if (rank == 0)
        empty_folder("saved", "whittle");
    alarm(HANG_SECONDS);
    trials[0].calls = trials[1].calls = 0;
    return call->make(&job, call, outcome);
}

static struct trial *trial_of(int failing_rank)
{
    return &trials[size == 1 ? failing_rank : 0];
}

static void fail_once(const call *call, int failing_rank, uint64_t step)
{
    struct stat before = {0}, after = {0};
    if (rank == 0) {
        printf("%s %s: rank %d fails at call %llu\n", call->name, call->output ? call->output : call->input,
               failing_rank, (unsigned long long)step);
        fflush(stdout);
    }
    const bool checks_output = rank == 0 && call->output && stat(call->output, &before) == 0;
    struct trial *trial = trial_of(failing_rank);
    trial->failing_call = rank == failing_rank || size == 1 ? step : 0;
    whittle_outcome outcome;
    const whittle_status status = attempt(call, &outcome);
    trial->failing_call = 0;
    error_info own = {status, ""}, failed;
    strcpy(own.message, outcome.message); // NOLINT(clang-analyzer-security.insecureAPI.strcpy): equal sizes
    failed = own;
    share_from(failing_rank, &failed, sizeof failed);
    EXPECT(status != WHITTLE_OK && *own.message);
    EXPECT(status == failed.status && strcmp(own.message, failed.message) == 0);
    EXPECT(!checks_output || (stat(call->output, &after) == 0 && after.st_ino == before.st_ino));
    EXPECT(rank != 0 || empty_folder(".", ".whittle") == 0);
}

static size_t fail_at_every_step(const call *call)
{
    whittle_outcome outcome;
    trials[0].step_count = trials[1].step_count = 0;
    is_listing = true;
    const whittle_status status = attempt(call, &outcome);
    is_listing = false;
    expect(status == WHITTLE_OK, outcome.message);
    size_t total = 0;
    for (int failing_rank = 0; failing_rank < (size > 1 ? size : THREADS); failing_rank++) {
        size_t count = trial_of(failing_rank)->step_count;
        share_from(failing_rank, &count, sizeof count);
        for (size_t i = 0; i < count; i++) {
            uint64_t step = trial_of(failing_rank)->steps[i];
            share_from(failing_rank, &step, sizeof step);
            fail_once(call, failing_rank, step);
        }
        total += count;
    }
    return total;
}

/* Some read what an earlier one wrote. A large mesh adds the steps that a small one lacks. */
static const call calls[] = {
    {"generate", generate_file, .output = "in.ply"},
    {"generate", generate_file, .output = "in.stl"},
    {"convert", convert_files, "in.ply", .output = "in.obj"},
    {"convert", convert_files, "in.obj", .output = "in.glb"},
    {"convert", convert_files, "in.glb", .output = "in.xdmf"},
    {"convert", convert_files, "in.xdmf", .output = "in.gltf"},
    {"convert", convert_files, "in.stl", .output = "out.ply"},
    {"tiles", convert_files, "tiles", .output = "out.ply"},
    {"images", generate_textured, .output = "scan.glb"},
    {"publish", publish_files, "in.ply", .output = "out.glb"},
    {"vtk", generate_file, .output = "in.vtp"},
    {"vtk", compress_pieces, "in.vtp", .output = "out.pvtp"},
    {"save", save_mesh, .output = "out.ply"},
    {"estimate", estimate_files, .input = "in.ply"},
    {"plan", plan_files, "in.ply", .output = "out.ply"},
    {"info", info_files, .input = "in.ply"},
    {"compare", compare_files, "in.ply", .output = "out.ply"},
    {"compare", draw_files, "in.ply", .output = "out.png"},
    {"hierarchy", hierarchy_files, "in.ply", "lod.h5", .has_checkpoint = true},
    {"hierarchy", hierarchy_mesh, .output = "out.h5"},
    {"tileset", tiles_files, "in.ply", "tileset", .has_checkpoint = true},
    {"tileset", convert_files, "tileset", .output = "out.ply"},
    {"verify", verify, .input = "lod.h5"},
    {"cut", cut_files, "lod.h5", .output = "out.ply"},
    {"atlases", baked_hierarchy, "scan.glb", .output = "baked.h5"},
    {"atlases", cut_files, "baked.h5", .output = "out.glb"},
    {"arrays", simplify_mesh, "arrays", .options.target_ratio = 0.3},
    {"chain", simplify_chain, "in.ply", "level1.ply", .options.target_ratio = 0.3},
    {"simplify", simplify_files, "in.ply", "out.ply", {.max_error.value = 0.01, .join.value = 1e-3}, true},
    {"solid",
     simplify_files,
     "in.ply",
     "out.ply",
     {.target_ratio = 0.3, .join.value = 1e-3, .no_intersections = true},
     false},
    {"scene", simplify_files, "scene.gltf", "out.glb", {.target_ratio = 0.3}, true},
    {"rounds", simplify_files, "large.ply", "out.ply", .options.target_ratio = 0.001},
    {"rounds", simplify_files, "large.ply", "out.ply", .options.target_ratio = 0.99},
};

static void generate(const char *path, uint64_t triangles)
{
    const whittle_generate_options options = {.triangles = triangles};
    EXPECT(whittle_generate_file(&(whittle_job){.communicator = size > 1 ? &world : NULL}, path, &options,
                                 NULL) == WHITTLE_OK);
}

/* Four strips that meet: two meshes to be welded, and one that is placed twice. A tiny one is to be pruned.
 */
static void write_scene(void)
{
    const whittle_mesh block = own_block();
    const size_t point_bytes = block.vertex_count * sizeof(float[3]),
                 index_bytes = block.triangle_count * sizeof(uint32_t[3]);
    FILE *binary = fopen("scene.bin", "w"), *text = fopen("scene.gltf", "w");
    EXPECT(binary && text);
    for (const float *at = block.positions; at < block.positions + 3 * block.vertex_count; at += 3)
        fwrite((float[]){at[0], at[1], cosf(at[1] / 2)}, sizeof(float), 3, binary);
    fwrite(block.indices, 1, index_bytes, binary);
#define MESH "{\"primitives\":[{\"attributes\":{\"POSITION\":0},\"indices\":1}]}"
#define NODE(mesh, x) "{\"mesh\":" #mesh ",\"translation\":[" #x ",0,0]},"
    fprintf(
        text,
        "{\"asset\":{\"version\":\"2.0\"},\"meshes\":[" MESH "," MESH "," MESH "," MESH "],"
        "\"nodes\":[" NODE(0, 0) NODE(1, 10) NODE(2, 20) NODE(
            2,
            30) "{\"mesh\":3,\"scale\":[1e-4,1e-4,1e-4]}],"
                "\"accessors\":[{\"bufferView\":0,\"componentType\":5126,\"count\":%zu,\"type\":\"VEC3\"},"
                "{\"bufferView\":0,\"byteOffset\":%zu,\"componentType\":5125,\"count\":%zu,\"type\":"
                "\"SCALAR\"}],"
                "\"bufferViews\":[{\"buffer\":0,\"byteLength\":%zu}],\"buffers\":[{\"uri\":\"scene.bin\"}]}",
        (size_t)block.vertex_count, point_bytes, 3 * (size_t)block.triangle_count, point_bytes + index_bytes);
    EXPECT(fclose(binary) == 0 && fclose(text) == 0);
}

/* With "thorough", every call stack is a step. A number takes one in so many: of the first of each cause
 * between two collectives, or on threads of all. A second argument picks calls by name. */
int main(int argc, char **argv)
{
    is_thorough = argc > 1 && strcmp(argv[1], "thorough") == 0;
    stride = argc > 1 && !is_thorough ? strtoul(argv[1], NULL, 10) : 1;
    const bool is_launched = getenv("PMIX_RANK") || getenv("PMI_RANK");
    if (is_launched) {
        MPI_Init(NULL, NULL);
        world = MPI_COMM_WORLD;
        MPI_Comm_rank(world, &rank);
        MPI_Comm_size(world, &size);
    }
    mkdir("tiles", 0777);
    if (rank == 0)
        write_scene();
    generate("large.ply", 134000);
    generate("tiles/a.ply", 100); /* these two go to one rank each, and the third to both */
    generate("tiles/b.ply", 100);
    generate("tiles/c.obj", 1000);
    size_t total = 0;
    for (const call *call = calls; call < calls + sizeof calls / sizeof *calls; call++) {
        whittle_outcome outcome;
        if (argc < 3 || strcmp(argv[2], call->name) == 0)
            total += fail_at_every_step(call);
        else
            EXPECT(attempt(call, &outcome) == WHITTLE_OK);
    }
    if (rank == 0)
        printf("%zu failures\n", total);
    return is_launched ? MPI_Finalize() : 0;
}
