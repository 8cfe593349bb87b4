#include "io/gltf/draco.h"
#include <cstdlib>
#include <cstring>
#include <draco/compression/decode.h>
#include <draco/compression/expert_encode.h>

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

static void fill_mesh(draco::Mesh &mesh, const draco_source &source)
{
    using Attribute = draco::GeometryAttribute;
    static constexpr Attribute::Type types[] = {Attribute::GENERIC, Attribute::POSITION, Attribute::NORMAL,
                                                Attribute::COLOR, Attribute::TEX_COORD};
    static constexpr draco::DataType scalars[] = {draco::DT_INT8,   draco::DT_UINT8, draco::DT_INT16,
                                                  draco::DT_UINT16, draco::DT_INT32, draco::DT_UINT32,
                                                  draco::DT_FLOAT32};
    mesh.set_num_points(source.vertex_count);
    for (const uint32_t *at = source.corners; at < source.corners + size_t{3} * source.face_count; at += 3)
        mesh.AddFace({draco::PointIndex(at[0]), draco::PointIndex(at[1]), draco::PointIndex(at[2])});
    for (const draco_array *array = source.arrays; array < source.arrays + source.array_count; array++) {
        const size_t stride = array->width * static_cast<size_t>(draco::DataTypeLength(scalars[array->type]));
        Attribute described;
        described.Init(types[array->role], nullptr, static_cast<uint8_t>(array->width), scalars[array->type],
                       array->normalized, static_cast<int64_t>(stride), 0);
        const int id = mesh.AddAttribute(described, array != source.arrays, source.vertex_count + 1);
        mesh.attribute(id)->buffer()->Write(0, array->values, stride * (source.vertex_count + 1));
    }
    for (uint32_t v = 0; v < source.vertex_count; v++)
        mesh.attribute(0)->SetPointMapEntry(draco::PointIndex(v),
                                            draco::AttributeValueIndex(source.points[v]));
}

draco_stream draco_encode(const draco_source *source)
{
    constexpr int speed = 3; /* as in Draco's own program */
    try {
        draco::Mesh mesh;
        fill_mesh(mesh, *source);
        draco::ExpertEncoder encoder(mesh);
        encoder.SetSpeedOptions(speed, speed);
        encoder.SetEncodingMethod(source->keeps_order ? draco::MESH_SEQUENTIAL_ENCODING
                                                      : draco::MESH_EDGEBREAKER_ENCODING);
        encoder.SetTrackEncodedProperties(true);
        for (int id = 0; id < mesh.num_attributes(); id++)
            if (source->arrays[id].bits != 0)
                encoder.SetAttributeQuantization(id, source->arrays[id].bits);
        draco::EncoderBuffer buffer;
        void *bytes = encoder.EncodeToBuffer(&buffer).ok() ? std::malloc(buffer.size()) : nullptr;
        if (bytes == nullptr)
            return {};
        return {std::memcpy(bytes, buffer.data(), buffer.size()), buffer.size(),
                static_cast<uint32_t>(encoder.num_encoded_points()),
                static_cast<uint32_t>(encoder.num_encoded_faces())};
    } catch (const std::exception &) {
        return {};
    }
}
