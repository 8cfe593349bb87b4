/* Made images, and the colours that lookups find in them, on one rank and on several. */
#include "bake/lookup.h"
#include "comm/threads.h"
#include "io/image/made.h"
#include "mesh/hash.h"
#include "shapes.h"
#include "store/lifetime.h"
#include <stdlib.h>

enum { BINS = 7 };

typedef void texel_maker(uint32_t x, uint32_t y, uint8_t texel[4]);

typedef struct trial {
    image_spec spec;
    texel_maker *make;
    sampler sampler;
    const lookup_request *requests; /* their bins and tags are ignored */
    uint32_t count;
    lookup_answer *answers;
    whittle_status status;
} trial;

static void add_image(task *task, const trial *trial, extras *extras)
{
    const image_spec *spec = &trial->spec;
    made_images made;
    made_images_open(&made, task, "lookup.glb", 1);
    if (task->comm.rank == task->comm.size - 1) {
        uint8_t *texels = arena_take(&task->scratch, (size_t)spec->width * spec->height, 4);
        for (size_t i = 0; i < (size_t)spec->width * spec->height; i++)
            trial->make((uint32_t)i % spec->width, (uint32_t)i / spec->width, texels + 4 * i);
        made_image_put(&made, 0, spec, texels);
    }
    made_images_seal(&made, extras);
    extras_add_image(extras, made_image_record(&made, 0, "color"), NULL);
}

static void run_rank(comm *comm, void *context)
{
    trial *trial = context;
    task task;
    extras extras = {0};
    image_catalog catalog;
    lookup lookup;
    task_open(&task, NULL, comm);
    add_image(&task, trial, &extras);
    catalog_open(&catalog, &task, &extras, "");
    lookup_open(&lookup, &task, &catalog, &trial->sampler, 1);
    const share own = comm_share(&task.comm, trial->count);
    for (uint32_t tag = (uint32_t)own.begin; tag < own.end; tag++) {
        const lookup_request *given = &trial->requests[tag];
        lookup_ask(&lookup, &(lookup_request){0, given->u, given->v, given->footprint, tag % BINS, tag}, 1);
    }
    store *answers = store_create(&task);
    lookup_answer_all(&lookup, answers);
    for (uint32_t bin = (uint32_t)task.comm.rank; bin < BINS; bin += (uint32_t)task.comm.size) {
        size_t count = 0;
        const lookup_answer *found =
            store_read_items(answers, bin, sizeof *found, STORE_KEEP, &task.scratch, &count);
        for (size_t i = 0; i < count; i++)
            trial->answers[found[i].tag] = found[i];
    }
    store_destroy(answers);
    extras_close(&extras);
    const whittle_status status = task_close(&task, NULL);
    if (comm->rank == 0)
        trial->status = status;
}

static lookup_answer *answers_of(trial trial, int ranks)
{
    trial.answers = malloc(trial.count * sizeof *trial.answers);
    memset(trial.answers, 255, trial.count * sizeof *trial.answers);
    run_on_threads(ranks, run_rank, &trial);
    assert_int_equal(trial.status, WHITTLE_OK);
    for (uint32_t tag = 0; tag < trial.count; tag++)
        assert_int_equal(trial.answers[tag].tag, tag);
    return trial.answers;
}

static float random_in(uint64_t seed, float least, float most)
{
    return least + (most - least) * (float)(hash_mix(seed) >> 40) / (1 << 24);
}

static void noise(uint32_t x, uint32_t y, uint8_t texel[4])
{
    const uint64_t bits = hash_mix((uint64_t)x << 32 | y);
    memcpy(texel, &bits, 4);
}

/* As OpenGL defines it. */
static double bilinear(const trial *trial, const lookup_request *request, int channel)
{
    const double at[2] = {(double)request->u * trial->spec.width - 0.5,
                          (double)request->v * trial->spec.height - 0.5};
    const int sides[2] = {(int)trial->spec.width, (int)trial->spec.height};
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        int place[2];
        double weight = 1;
        for (int axis = 0; axis < 2; axis++) {
            const int index = (int)floor(at[axis]) + (corner >> axis & 1), side = sides[axis];
            const int turned = (index + 8 * side) % (2 * side);
            const int by_wrap[] = {turned % side, (int)fmin(fmax(index, 0), side - 1),
                                   (int)fmin(turned, 2 * side - 1 - turned)};
            place[axis] = by_wrap[trial->sampler.wraps[axis]];
            weight *= 1 - fabs(at[axis] - index);
        }
        uint8_t texel[4];
        trial->make((uint32_t)place[0], (uint32_t)place[1], texel);
        sum += weight * texel[channel];
    }
    return sum;
}

static void points_are_bilinear_under_every_wrap(void **state)
{
    (void)state;
    enum { COUNT = 20000 };
    static const uint32_t sides[][2] = {{2051, 150}, {1, 1}, {3, 2}};
    static lookup_request requests[COUNT];
    for (uint64_t i = 0; i < COUNT; i++)
        requests[i] = (lookup_request){.u = random_in(2 * i, -2, 3), .v = random_in(2 * i + 1, -2, 3)};
    for (unsigned i = 0; i < 9; i++) {
        const trial trial = {{WHITTLE_IMAGE_PNG, sides[i / 3][0], sides[i / 3][1], .has_alpha = true},
                             noise,
                             {0, TEXELS_DATA, {(i + 1) % 3, i % 3}},
                             requests,
                             .count = COUNT};
        lookup_answer *answers = answers_of(trial, 1);
        for (int k = 0; k < COUNT; k++)
            for (int channel = 0; channel < 4; channel++)
                assert_near(answers[k].value[channel] / 257.0, bilinear(&trial, &requests[k], channel), 1.1);
        free(answers);
    }
}

static void ramps(uint32_t x, uint32_t y, uint8_t texel[4])
{
    memcpy(texel, (uint8_t[]){(uint8_t)(x / 8), (uint8_t)(y / 2), 99, 255}, 4);
}

/* A box's average of a ramp is its value at the centre, so a stale or misplaced row shows at any level. */
static void boxes_stay_centred_in_every_format_and_on_any_ranks(void **state)
{
    (void)state;
    enum { COUNT = 100000, WIDTH = 2040, HEIGHT = 504 };
    static lookup_request requests[COUNT];
    for (uint64_t i = 0; i < COUNT; i++)
        requests[i] = (lookup_request){.u = random_in(3 * i, 0.05F, 0.95F),
                                       .v = random_in(3 * i + 1, 0.15F, 0.85F),
                                       .footprint = exp2f(random_in(3 * i + 2, 3, 6)) / 1024};
    for (whittle_image_format format = WHITTLE_IMAGE_JPEG; format <= WHITTLE_IMAGE_WEBP; format++) {
        const trial trial = {{format, WIDTH, HEIGHT, .is_data = false},
                             ramps,
                             {.kind = TEXELS_DATA},
                             requests,
                             .count = COUNT};
        lookup_answer *answers = answers_of(trial, 1), *shared = answers_of(trial, 3);
        for (int i = 0; i < COUNT; i++) {
            /* A box cuts through the texels of its level, which are flat. */
            const double tolerance = (format == WHITTLE_IMAGE_PNG ? 0.5 : 4) + 25 * requests[i].footprint;
            assert_true(fabs(answers[i].value[0] / 257.0 - (requests[i].u * WIDTH / 8 - 0.5)) < tolerance);
            assert_true(fabs(answers[i].value[1] / 257.0 - (requests[i].v * HEIGHT / 2 - 0.5)) < tolerance);
        }
        assert_memory_equal(answers, shared, COUNT * sizeof *answers);
        free(answers);
        free(shared);
    }
}

/* Opaque red and transparent green by turns, and then all transparent. */
static void fence(uint32_t x, uint32_t y, uint8_t texel[4])
{
    memcpy(texel, x < 64 && (x + y) % 2 ? (uint8_t[]){255, 0, 0, 255} : (uint8_t[]){0, 255, 0, 0}, 4);
}

static void assert_average(texel_kind kind, float u, float footprint, const double expected[4])
{
    const lookup_request request = {.u = u, .v = 0.5F, .footprint = footprint};
    const image_spec spec = {WHITTLE_IMAGE_AUTO, 129, 129, .has_alpha = true};
    lookup_answer *answer = answers_of((trial){spec, fence, {.kind = kind}, &request, .count = 1}, 1);
    for (int channel = 0; channel < 4; channel++)
        assert_true(fabs(answer->value[channel] / 65535.0 - expected[channel]) < 0.005);
    free(answer);
}

static void colours_are_averaged_in_linear_light_and_by_their_alpha(void **state)
{
    (void)state;
    assert_average(TEXELS_COLOR, 0.25F, 0.1F, (double[]){0.5, 0.5, 0, 0.5});
    assert_average(TEXELS_BLENDED_COLOR, 0.25F, 0.1F, (double[]){1, 0, 0, 0.5});
    assert_average(TEXELS_BLENDED_COLOR, 0.75F, 0.1F, (double[]){0, 1, 0, 0});
    assert_average(TEXELS_COLOR, NAN, INFINITY, (double[]){0.248, 0.752, 0, 0.248});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_are_bilinear_under_every_wrap),
        cmocka_unit_test(boxes_stay_centred_in_every_format_and_on_any_ranks),
        cmocka_unit_test(colours_are_averaged_in_linear_light_and_by_their_alpha),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
