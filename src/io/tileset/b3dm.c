#include "io/tileset/b3dm.h"
#include "io/json.h"
#include <string.h>

typedef struct b3dm_header {
    char magic[4];
    uint32_t version, size;
    uint32_t feature_json, feature_binary, batch_json, batch_binary; /* the tables' sizes */
} b3dm_header;

/* It is three numbers, or the place of three floats. */
static bool read_centre(const input *input, const json_t *table, const span *binary, double centre[3])
{
    static const char key[] = "RTC_CENTER";
    const json_t *given = json_object_get(table, key);
    if (!json_is_object(given))
        return json_reals(table, key, centre, 3) || input_fail(input, "its %s is not three numbers", key);
    float stored[3];
    if (!span_read(binary, json_whole(given, "byteOffset", NOT_WHOLE), sizeof stored, stored, input->error))
        return false;
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = stored[axis];
    return true;
}

static bool open_b3dm(const source *source, uint64_t *start, double centre[3])
{
    const input *input = &source->input;
    const span whole = span_of_input(input);
    b3dm_header header;
    span text, binary;
    if (!input_read(input, &header, sizeof header, 0))
        return false;
    if (header.version != 1)
        return input_fail(input, "it is b3dm version %u, and whittle reads version 1", header.version);
    const uint64_t binary_start = sizeof header + (uint64_t)header.feature_json;
    *start = binary_start + header.feature_binary + header.batch_json + header.batch_binary;
    if (*start >= input->size || !span_part(&text, &whole, sizeof header, header.feature_json) ||
        !span_part(&binary, &whole, binary_start, header.feature_binary))
        return input_fail(input, "its tables run past its end: it is truncated, or older than 3D Tiles 1.0");
    if (header.batch_json)
        omit(source->omissions, "the batch table");
    json_t *table = text.size ? json_from_span(&text, input->error) : json_object();
    const bool is_read = table && read_centre(input, table, &binary, centre);
    json_decref(table);
    return is_read;
}

bool find_gltf_in_tile(const source *source, uint64_t *start, double centre[3])
{
    static const char *const unread[][2] = {{"pnts", "a point cloud"},
                                            {"i3dm", "an instanced model"},
                                            {"cmpt", "a composite"},
                                            {"vctr", "vector data"}};
    const input *input = &source->input;
    char magic[4] = "";
    if (input->size >= sizeof magic && !input_read(input, magic, sizeof magic, 0))
        return false;
    for (size_t i = 0; i < sizeof unread / sizeof *unread; i++)
        if (!memcmp(magic, unread[i][0], sizeof magic))
            return input_fail(input, "the tile is %s (%s), and whittle reads only glTF and b3dm",
                              unread[i][1], unread[i][0]);
    return memcmp(magic, "b3dm", sizeof magic) != 0 || open_b3dm(source, start, centre);
}
