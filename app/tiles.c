#include "app/session.h"
#include "app/values.h"
#include <whittle/tiles.h>

enum { KEY_CRS = FIRST_LONG_KEY, KEY_ORIGIN, KEY_TRIANGLES, KEY_TEXTURES };

static const struct argp_option options[] = {
    {"crs", KEY_CRS, "EPSG:N", 0,
     "Place a survey on the Earth from this coordinate system; EPSG:N+M adds that of the heights", 0},
    {"origin", KEY_ORIGIN, "LAT,LON,HEIGHT", 0,
     "Place a local scan's origin there, in degrees and metres above the WGS 84 ellipsoid, with X east", 0},
    {"tile-triangles", KEY_TRIANGLES, "N", 0, "About the most triangles in one of the finest tiles (20000)",
     0},
    {"textures", KEY_TEXTURES, "auto|keep|bake", 0,
     "Give each tile an atlas of its own, or share the input's images (auto bakes a scan's photographs)", 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    whittle_tiles_options *options = state->input;
    switch (key) {
    case KEY_CRS:
        options->crs = text;
        return 0;
    case KEY_ORIGIN:
        parse_point(state, "--origin", text, options->origin);
        options->has_origin = true;
        return 0;
    case KEY_TRIANGLES:
        options->tile_triangles = (uint32_t)parse_integer(
            state, "--tile-triangles", text, WHITTLE_LEAST_TILE_TRIANGLES, WHITTLE_MOST_TILE_TRIANGLES);
        return 0;
    case KEY_TEXTURES:
        options->textures = parse_textures(state, text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static json_t *figures_of(const whittle_tiles_report *report)
{
    json_t *figures =
        json_pack("{sI si sI sI sI sI sI sI sf sf sI}", "input_triangles",
                  (json_int_t)report->input_triangles, "levels", (int)report->levels, "tiles",
                  (json_int_t)report->tiles, "tilesets", (json_int_t)report->tilesets, "stored_triangles",
                  (json_int_t)report->stored_triangles, "root_triangles", (json_int_t)report->root_triangles,
                  "baked_texels", (json_int_t)report->baked_texels, "bytes", (json_int_t)report->bytes,
                  "root_distance", report->root_distance, "rounded_by", report->rounded_by,
                  "tiles_with_changed_topology", (json_int_t)report->changed_tiles);
    if (report->is_on_earth)
        json_object_set_new(figures, "center",
                            json_pack("{sf sf sf}", "latitude", report->center[0], "longitude",
                                      report->center[1], "height", report->center[2]));
    if (report->operation[0])
        json_object_set_new(figures, "transformation",
                            json_pack("{so? so?}", "name", json_string(report->operation), "accuracy",
                                      report->accuracy >= 0 ? json_real(report->accuracy) : NULL));
    return figures;
}

static void tell_place(session *session, const whittle_tiles_report *report)
{
    if (report->is_on_earth)
        session_say(session, "placed at latitude %.7f, longitude %.7f, %.2f m above the ellipsoid",
                    report->center[0], report->center[1], report->center[2]);
    if (report->accuracy > 0)
        session_say(session, "PROJ knows the change of datum to within %g m: %s", report->accuracy,
                    report->operation);
}

static int run(session *session)
{
    whittle_tiles_options options = whittle_tiles_defaults();
    session->plan.tiles = &options;
    session_parse(session, &options);
    whittle_tiles_report report;
    const whittle_status status = whittle_tiles_files(&session->job, &session->files, &options, &report);
    if (status == WHITTLE_OK) {
        tell_place(session, &report);
        session_summarize(session, &report.outcome, "%s: %s in %s over %s triangles, %s",
                          session->files.output, show_counted(report.tiles, "tile").text,
                          show_counted(report.levels, "level").text, show_count(report.input_triangles).text,
                          show_size(report.bytes).text);
    }
    return session_finish(session, status, &report.outcome, figures_of(&report));
}

const command tiles_command = {
    .name = "tiles",
    .summary = "Write 3D Tiles, for Cesium and other clients",
    .parser = {.options = options,
               .parser = parse,
               .args_doc = "IN... FOLDER",
               .doc = "Writes an OGC 3D Tiles 1.1 tileset: a tree of compressed GLB tiles, each with its own "
                      "texture, whose finest are the input. Several inputs are one mesh. Without --up, glTF "
                      "has Y up and every other input Z.\v"
                      "Examples:\n"
                      "  whittle tiles scan.obj scan --origin 51.5007,-0.1246,52\n"
                      "  mpirun -n 64 whittle tiles blocks/*.obj city --crs EPSG:25832 --memory 32G"},
    .shared_options = OPTIONS_JOB | OPTIONS_REPORT | OPTIONS_DATASETS | OPTIONS_RECENTER |
                      OPTIONS_CHECKPOINT | OPTIONS_LOOKS | OPTIONS_IMAGES,
    .least_inputs = 1,
    .writes = true,
    .operation = WHITTLE_OPERATION_TILES,
    .run = run,
};
