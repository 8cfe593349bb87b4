#include "io/gltf/draco.h"
#include <draco/compression/decode.h>

struct draco_mesh {
    std::unique_ptr<draco::Mesh> decoded;
};

draco_mesh *draco_open(const void *bytes, size_t size)
{
    try {
        draco::DecoderBuffer buffer;
        buffer.Init(static_cast<const char *>(bytes), size);
        auto result = draco::Decoder().DecodeMeshFromBuffer(&buffer);
        return result.ok() ? new draco_mesh{std::move(result).value()} : nullptr;
    } catch (const std::exception &) {
        return nullptr;
    }
}

void draco_close(draco_mesh *mesh)
{
    delete mesh;
}

uint64_t draco_vertex_count(const draco_mesh *mesh)
{
    return mesh->decoded->num_points();
}

uint64_t draco_corner_count(const draco_mesh *mesh)
{
    return uint64_t{3} * mesh->decoded->num_faces();
}

void draco_copy_corners(const draco_mesh *mesh, uint32_t *to)
{
    for (draco::FaceIndex face(0); face < mesh->decoded->num_faces(); ++face)
        for (const draco::PointIndex &corner : mesh->decoded->face(face))
            *to++ = corner.value();
}

template <typename Value>
static bool copy(const draco::PointAttribute &from, uint32_t width, void *to, uint64_t count)
{
    for (uint32_t point = 0; point < count; point++) {
        const draco::AttributeValueIndex index = from.mapped_index(draco::PointIndex(point));
        if (index.value() >= from.size() ||
            !from.ConvertValue(index, static_cast<int8_t>(width),
                               static_cast<Value *>(to) + size_t{width} * point))
            return false;
    }
    return true;
}

bool draco_copy_values(const draco_mesh *mesh, uint64_t id, unsigned type, uint32_t width, void *to)
{
    static constexpr decltype(&copy<float>) by_type[] = {copy<int8_t>,   copy<uint8_t>, copy<int16_t>,
                                                         copy<uint16_t>, copy<int32_t>, copy<uint32_t>,
                                                         copy<float>};
    const draco::PointAttribute *from = mesh->decoded->GetAttributeByUniqueId(static_cast<uint32_t>(id));
    return from != nullptr && by_type[type](*from, width, to, draco_vertex_count(mesh));
}
