#include "io/tileset/walk.h"
#include "io/json.h"
#include "io/paths.h"
#include "mesh/grow.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/* A tileset may be named more than once, and a few files that each name the next twice would take for ever.
 * So a repeat counts its size, and something for opening it, toward a limit. */
enum { MOST_NESTED = 32, MOST_REPEATED_BYTES = 32 << 20, OPENING_BYTES = 4096 };

typedef struct walker {
    tileset_walk *walk;
    json_t *seen; /* by identity: true while the file's tiles are being visited, and false after */
    uint64_t repeated_bytes, contents;
    int depth;
} walker;

/* What a tile inherits. */
typedef struct lineage {
    const input *file;
    tile_place place;
    bool adds;
} lineage;

static bool has_failed(const walker *walker)
{
    return walker->walk->error->status != WHITTLE_OK;
}

/* The file's first `most` bytes, on the heap. Servers keep tilesets gzipped under their plain names. */
static char *read_start(const input *file, size_t most, size_t *size)
{
    enum { STEP = 64 << 10 };
    char *text = NULL;
    size_t capacity = 0;
    int problem = Z_OK;
    gzFile stream = gzopen(file->path, "rbe");
    if (!stream)
        input_fail(file, "cannot open: %s", strerror(errno));
    *size = 0;
    for (int step = 1; stream && step > 0 && problem == Z_OK && *size < most &&
                       GROW(text, capacity, *size + STEP, file->error);) {
        step = gzread(stream, text + *size, (unsigned)(most - *size < STEP ? most - *size : STEP));
        gzerror(stream, &problem);
        *size += step > 0 ? (size_t)step : 0;
    }
    if (problem != Z_OK)
        input_fail(file, "cannot read: %s",
                   problem == Z_ERRNO ? strerror(errno) : "the gzip data is truncated or damaged");
    if (stream)
        gzclose(stream);
    return text;
}

static json_t *parse(const input *file, size_t *size)
{
    char *text = read_start(file, MAX_JSON_BYTES + 1, size);
    const span bytes = span_of_memory(file->path, text, *size);
    json_t *document = file->error->status == WHITTLE_OK ? json_from_span(&bytes, file->error) : NULL;
    free(text);
    return document;
}

/* Extensions are optional, so a name that tells nothing costs a look at the bytes. */
static bool is_tileset(const walker *walker, const char *path)
{
    if (path_has_extension(path, ".json"))
        return true;
    span found;
    if (path_has_extension(path, ".glb") || path_has_extension(path, ".b3dm") ||
        path_has_extension(path, ".gltf") || !span_of_file(&found, path))
        return false;
    size_t size = 0;
    char *start = read_start(&(input){.path = path, .error = walker->walk->error}, 4, &size);
    const bool is_json = size && strchr("{ \t\r\n\xef", start[0]);
    free(start);
    return is_json;
}

static bool find_content(const input *file, const json_t *content, char path[PATH_MAX])
{
    const char *uri = json_text(content, json_object_get(content, "uri") ? "uri" : "url"); /* before 1.0 */
    char name[PATH_MAX];
    if (!uri[0])
        return input_fail(file, "a tile's content has no uri");
    if (!strncmp(uri, "data:", strlen("data:")))
        return input_fail(file,
                          "a tile's content is a data URI, and whittle reads only tiles that are files");
    if (strstr(uri, "://") && strstr(uri, "://") < uri + strcspn(uri, "?#"))
        return input_fail(file, "the tile %.200s is not a local file; download the tileset first", uri);
    const int length = snprintf(path, PATH_MAX, "%.*s", (int)strcspn(uri, "?#"), uri);
    if (length >= PATH_MAX || !uri_to_path(name, path))
        return input_fail(file, "the uri %.200s... is too long", uri);
    if (strchr(name, '\\') && !path_is_file_beside(path, file->path, name)) {
        path_with_slashes(path, name);
        memcpy(name, path, strlen(path) + 1);
    }
    return path_beside(path, file->path, name) || input_fail(file, "the uri %.200s... is too long", uri);
}

static void visit_file(walker *walker, const char *path, lineage above);

/* An external tileset is entered even where the tile's own content `is_replaced`. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_NESTED bounds it */
static void visit_content(walker *walker, const json_t *content, const lineage *tile, bool is_replaced)
{
    const tileset_walk *walk = walker->walk;
    char path[PATH_MAX];
    if (!content || has_failed(walker) || !find_content(tile->file, content, path))
        return;
    const bool is_external = is_tileset(walker, path);
    if (walk->visits_all || !(is_external || is_replaced)) {
        walker->contents++;
        walk->visit(walk->context, path, &tile->place);
    }
    if (is_external)
        visit_file(walker, path, *tile);
}

static bool inherit(const json_t *tile, lineage *own)
{
    if (!json_is_object(tile))
        return input_fail(own->file, "a tile is not an object");
    if (json_object_get(tile, "implicitTiling") ||
        json_object_get(json_object_get(tile, "extensions"), "3DTILES_implicit_tiling"))
        return input_fail(own->file, "it uses implicit tiling, which whittle does not read");
    if (json_object_get(tile, "children") && !json_is_array(json_object_get(tile, "children")))
        return input_fail(own->file, "a tile's children are not an array");
    const char *refine = json_text(tile, "refine");
    if (refine[0] && strcasecmp(refine, "ADD") != 0 && strcasecmp(refine, "REPLACE") != 0)
        return input_fail(own->file, "a tile's refine is \"%.40s\", and not ADD or REPLACE", refine);
    own->adds = refine[0] ? !strcasecmp(refine, "ADD") : own->adds;
    double columns[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    if (!json_reals(tile, "transform", columns, 16))
        return input_fail(own->file, "a tile's transform is not 16 numbers");
    affine local;
    for (int i = 0; i < 12; i++)
        local.rows[i % 3][i / 3] = columns[i / 3 * 4 + i % 3];
    own->place.to_tileset = affine_multiply(&own->place.to_tileset, &local);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_JSON_DEPTH and MOST_NESTED bound it */
static void visit_tile(walker *walker, const json_t *tile, const lineage *parent)
{
    lineage own = *parent;
    if (!inherit(tile, &own))
        return;
    const uint64_t before = walker->contents;
    for (size_t i = 0; json_item(tile, "children", i) && !has_failed(walker); i++)
        visit_tile(walker, json_item(tile, "children", i), &own);
    const bool is_replaced = !own.adds && walker->contents > before;
    visit_content(walker, json_object_get(tile, "content"), &own, is_replaced);
    for (size_t i = 0; json_item(tile, "contents", i); i++)
        visit_content(walker, json_item(tile, "contents", i), &own, is_replaced);
}

/* The others that a tileset may require change how its tiles are found. */
static bool is_understood(const char *extension)
{
    return !strcmp(extension, "3DTILES_content_gltf") || !strcmp(extension, "3DTILES_metadata") ||
           !strncmp(extension, "3DTILES_bounding_volume_", strlen("3DTILES_bounding_volume_"));
}

static bool check_document(const input *file, const json_t *document, int *up)
{
    const json_t *asset = json_object_get(document, "asset");
    if (!json_is_object(asset) || !json_object_get(document, "root"))
        return input_fail(file, "it is not a 3D Tiles tileset, which has an asset and a root");
    const char *version = json_text(asset, "version"), *axis = json_text(asset, "gltfUpAxis");
    if (strcmp(version, "0.0") != 0 && strncmp(version, "1.", 2) != 0)
        return input_fail(file, "its asset.version is \"%.40s\", and whittle reads 3D Tiles 1", version);
    for (size_t i = 0; json_item(document, "extensionsRequired", i); i++) {
        const char *name = json_string_value(json_item(document, "extensionsRequired", i));
        if (name && !is_understood(name))
            return input_fail(file, "it requires the extension %.100s, which whittle does not read", name);
    }
    if (axis[0] && (axis[1] || !strchr("XYZxyz", axis[0])))
        return input_fail(file, "its gltfUpAxis is \"%.40s\", and not X, Y or Z", axis);
    *up = axis[0] ? CONTENT_X_UP + (axis[0] | ' ') - 'x' : *up;
    return true;
}

enum { IDENTITY_SIZE = 40 };

static bool may_enter(const walker *walker, const input *file, char identity[IDENTITY_SIZE])
{
    struct stat found;
    if (stat(file->path, &found) != 0)
        return input_fail(file, "cannot open: %s", strerror(errno));
    if (!S_ISREG(found.st_mode))
        return input_fail(file, "is not a regular file");
    snprintf(identity, IDENTITY_SIZE, "%llx %llx", (unsigned long long)found.st_dev,
             (unsigned long long)found.st_ino);
    if (json_is_true(json_object_get(walker->seen, identity)))
        return input_fail(file, "the external tilesets form a cycle");
    if (walker->repeated_bytes > MOST_REPEATED_BYTES)
        return input_fail(file, "external tilesets are repeated past the limit of %d MiB",
                          MOST_REPEATED_BYTES >> 20);
    return walker->depth < MOST_NESTED ||
           input_fail(file, "external tilesets nest deeper than the limit of %d", MOST_NESTED);
}

static void read_notes(tileset_walk *walk, const char *file, const json_t *notes)
{
    char path[PATH_MAX];
    walk->is_whittles = !strcmp(json_text(notes, "generator"), "whittle");
    for (size_t i = 0; walk->visits_all && json_is_string(json_item(notes, "images", i)); i++)
        if (path_beside(path, file, json_string_value(json_item(notes, "images", i))))
            walk->visit(walk->context, path, NULL);
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NESTED bounds it */
static void visit_file(walker *walker, const char *path, lineage above)
{
    tileset_walk *walk = walker->walk;
    const input file = {.path = path, .error = walk->error};
    char identity[IDENTITY_SIZE];
    size_t size = 0;
    json_t *document = may_enter(walker, &file, identity) ? parse(&file, &size) : NULL;
    if (document && check_document(&file, document, &above.place.up)) {
        if (!walker->depth)
            read_notes(walk, path, json_object_get(json_object_get(document, "asset"), "extras"));
        walk->has_metadata |= json_object_get(document, "schema") || json_object_get(document, "schemaUri");
        walker->repeated_bytes += json_object_get(walker->seen, identity) ? size + OPENING_BYTES : 0;
        json_object_set_new(walker->seen, identity, json_true());
        walker->depth++;
        above.file = &file;
        visit_tile(walker, json_object_get(document, "root"), &above);
        walker->depth--;
        json_object_set_new(walker->seen, identity, json_false());
    }
    json_decref(document);
}

bool tileset_visit(tileset_walk *walk, const char *path)
{
    walker walker = {walk, .seen = json_object()};
    visit_file(&walker, path, (lineage){.place = {IDENTITY, CONTENT_Y_UP}});
    json_decref(walker.seen);
    if (!walker.contents)
        input_fail(&(input){.path = path, .error = walk->error}, "no tile has any content");
    return !has_failed(&walker);
}
