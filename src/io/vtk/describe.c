#include "io/vtk/describe.h"
#include "io/chunk_arrays.h"
#include "io/numbers.h"
#include "io/vtk/data.h"
#include "io/xml.h"
#include <inttypes.h>
#include <stdlib.h>

static const char *const SECTIONS[] = {"PointData", "CellData", "Points", "Polys"};

static bool is_name_taken(const vtp_plan *plan, const vtp_array *array)
{
    for (const vtp_array *at = plan->arrays; at < plan->arrays + plan->count; at++)
        if (at->section == array->section && !strcmp(at->name, array->name))
            return true;
    return false;
}

static bool is_role_taken(const vtp_plan *plan, const vtp_array *array)
{
    for (const vtp_array *at = plan->arrays; at < plan->arrays + plan->count; at++)
        if (at->section == array->section && at->role && !strcmp(at->role, array->role))
            return true;
    return false;
}

static const char *role_of(const attribute *attribute)
{
    static const char *const roles[] = {"Scalars", "Normals", "TCoords"};
    const uint32_t components = array_components(attribute);
    return attribute->kind < ATTRIBUTE_MATERIAL ? roles[attribute->kind]
           : !attribute->is_active              ? NULL
           : components == 3                    ? "Vectors"
           : components == 6 || components == 9 ? "Tensors"
                                                : "Scalars";
}

/* Colours, normals and texture coordinates from other formats get the names that VTK's own readers give. */
static void add_attribute(vtp_plan *plan, const attribute *attribute, vtp_section section)
{
    static const scalar_type types[] = {SCALAR_UINT8, SCALAR_FLOAT32, SCALAR_FLOAT32, SCALAR_INT32};
    const char *const names[] = {attribute->width > 3 ? "RGBA" : "RGB", "Normals", "TCoords"};
    const attribute_name own = array_name(attribute);
    const char *name = attribute->kind < ATTRIBUTE_MATERIAL && !attribute->is_active ? names[attribute->kind]
                       : *own.text                                                   ? own.text
                                                                                     : "field";
    vtp_array array = {section, attribute, .components = array_columns(attribute),
                       .role = role_of(attribute)};
    array.type = attribute->kind <= ATTRIBUTE_MATERIAL ? types[attribute->kind]
                 : attribute->kind == ATTRIBUTE_FIELD
                     ? (attribute->width > 1 ? SCALAR_FLOAT64 : SCALAR_FLOAT32)
                 : number_is_real(attribute->stored) ? SCALAR_INT32
                                                     : attribute->stored;
    snprintf(array.name, sizeof array.name, "%s", name);
    for (uint8_t number = 1; is_name_taken(plan, &array); number++)
        snprintf(array.name, sizeof array.name, "%.63s_%d", name, number);
    array.role = array.role && !is_role_taken(plan, &array) ? array.role : NULL;
    plan->arrays[plan->count++] = array;
}

static void add_section(vtp_plan *plan, const layout *layout, vtp_section section)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count;
         at += array_components(at)) {
        const bool is_material = at->kind == ATTRIBUTE_MATERIAL;
        if ((at->per_face || is_material) == (section == VTP_CELL_DATA) &&
            (!is_material || extras_material_count(plan->extras) > 1))
            add_attribute(plan, at, section);
    }
}

void vtp_plan_arrays(vtp_plan *plan, const output *output, const stitched_mesh *mesh, const extras *extras)
{
    const distributed_mesh *set = mesh->set;
    const number_type index = 3 * mesh->face_count > INT32_MAX ? NUMBER_INT64 : SCALAR_INT32;
    *plan = (vtp_plan){output->options, .extras = extras};
    add_section(plan, &set->layout, VTP_POINT_DATA);
    add_section(plan, &set->layout, VTP_CELL_DATA);
    add_section(plan, &set->face_layout, VTP_CELL_DATA);
    plan->arrays[plan->count++] = (vtp_array){
        VTP_POINTS, NULL, set->layout.doubles ? SCALAR_FLOAT64 : SCALAR_FLOAT32, 3, .name = "Points"};
    plan->arrays[plan->count++] = (vtp_array){VTP_POLYS, NULL, index, 1, .name = "connectivity"};
    plan->arrays[plan->count++] = (vtp_array){VTP_POLYS, NULL, index, 1, .name = "offsets"};
    if (extras_material_count(extras))
        task_warn(output->task, "%s: left out: materials and their images", output->path);
}

static void print_root(FILE *to, const vtp_plan *plan, const char *type)
{
    const whittle_compression codec = plan->options->compression;
    fprintf(to,
            "<?xml version=\"1.0\"?>\n<VTKFile type=\"%s\" version=\"1.0\" byte_order=\"LittleEndian\" "
            "header_type=\"UInt64\"%s>\n",
            type,
            codec == WHITTLE_COMPRESSION_ZLIB  ? " compressor=\"vtkZLibDataCompressor\""
            : codec == WHITTLE_COMPRESSION_LZ4 ? " compressor=\"vtkLZ4DataCompressor\""
                                               : "");
}

static void print_name(FILE *to, const char *key, const char *name)
{
    fprintf(to, " %s=\"", key);
    xml_print(to, name);
    fputc('"', to);
}

/* A comment of the form that data.h describes. */
typedef struct field_comment {
    char type[8], name[2 * ATTRIBUTE_NAME_SIZE];
    size_t components, count;
    const char *values;
} field_comment;

static bool parse_field(const char *line, field_comment *field)
{
    char digits[3];
    int used = 0;
    if (sscanf(line, VTK_FIELD_KEYWORD " %7s %2[0-9] %n", field->type, digits, &used) != 2 || !used)
        return false;
    const char *name = line + used, *equals = strstr(name, " = ");
    number_type type = 0;
    field->components = strtoul(digits, NULL, 10);
    if (!equals || equals - name >= (ptrdiff_t)sizeof field->name || !field->components ||
        !vtk_type_named(field->type, &type))
        return false;
    snprintf(field->name, sizeof field->name, "%.*s", (int)(equals - name), name);
    field->values = equals + strlen(" = ");
    if (!strcmp(field->type, "String"))
        return true;
    char text[(VTK_MAX_FIELD_VALUES + 1) * NUMBER_TEXT_SIZE];
    double numbers[VTK_MAX_FIELD_VALUES];
    const char *at = text;
    const size_t size = (size_t)snprintf(text, sizeof text, "%s\n", field->values);
    field->count = size < sizeof text ? read_reals(&at, text + size, numbers, VTK_MAX_FIELD_VALUES) : 0;
    return field->count && at == text + size - 1 && field->count % field->components == 0 &&
           !strcmp(field->type, vtk_type_name(type));
}

/* As text, a string is the numbers of its bytes and then a zero. VTK reads them as signed. */
static void print_string(FILE *to, const char *text)
{
    for (; *text; text++)
        fprintf(to, "%d ", (signed char)*text);
    fputs("0\n", to);
}

static void begin_strings(FILE *to, const char *name, size_t count)
{
    fputs("      <Array type=\"String\"", to);
    print_name(to, "Name", name);
    fprintf(to, " NumberOfTuples=\"%zu\" format=\"ascii\">\n", count);
}

static void print_field(FILE *to, const field_comment *field)
{
    if (!strcmp(field->type, "String")) {
        begin_strings(to, field->name, 1);
        print_string(to, field->values);
        fputs("      </Array>\n", to);
        return;
    }
    fprintf(to, "      <DataArray type=\"%s\"", field->type);
    print_name(to, "Name", field->name);
    fprintf(to, " NumberOfComponents=\"%zu\" NumberOfTuples=\"%zu\" format=\"ascii\">", field->components,
            field->count / field->components);
    xml_print(to, field->values);
    fputs("</DataArray>\n", to);
}

static void print_field_data(FILE *to, const extras *extras)
{
    const double *offset = extras->offset;
    json_t *lines = json_array();
    fputs("    <FieldData>\n", to);
    for (size_t i = 0; i < json_array_size(extras->comments); i++) {
        json_t *line = json_array_get(extras->comments, i);
        field_comment field;
        if (json_is_string(line) && parse_field(json_string_value(line), &field))
            print_field(to, &field);
        else if (json_is_string(line))
            json_array_append(lines, line);
    }
    if (offset[0] != 0 || offset[1] != 0 || offset[2] != 0)
        json_array_append_new(
            lines, json_sprintf("recentred by subtracting %.0f %.0f %.0f", offset[0], offset[1], offset[2]));
    if (json_array_size(lines))
        begin_strings(to, VTK_COMMENTS, json_array_size(lines));
    for (size_t i = 0; i < json_array_size(lines); i++)
        print_string(to, json_string_value(json_array_get(lines, i)));
    fputs(json_array_size(lines) ? "      </Array>\n    </FieldData>\n" : "    </FieldData>\n", to);
    json_decref(lines);
}

/* `prefix` is "P" in a .pvtp file. Ends the section of the array before, and leaves this one's tag open. */
static void print_array(FILE *to, const vtp_plan *plan, uint32_t index, const char *prefix)
{
    const vtp_array *array = &plan->arrays[index];
    if (index && array->section != array[-1].section)
        fprintf(to, "      </%s%s>\n", prefix, SECTIONS[array[-1].section]);
    if (!index || array->section != array[-1].section) {
        fprintf(to, "      <%s%s", prefix, SECTIONS[array->section]);
        for (const vtp_array *at = array; at < plan->arrays + plan->count && at->section == array->section;
             at++)
            if (at->role)
                print_name(to, at->role, at->name);
        fputs(">\n", to);
    }
    fprintf(to, "        <%sDataArray type=\"%s\"", prefix, vtk_type_name(array->type));
    print_name(to, "Name", array->name);
    if (array->components > 1)
        fprintf(to, " NumberOfComponents=\"%u\"", array->components);
}

void vtp_print_before(FILE *to, const vtp_plan *plan, uint32_t index)
{
    const whittle_encoding encoding = plan->options->encoding;
    if (!index) {
        print_root(to, plan, "PolyData");
        fputs("  <PolyData>\n", to);
        print_field_data(to, plan->extras);
        fprintf(to,
                "    <Piece NumberOfPoints=\"%" PRIu64 "\" NumberOfVerts=\"0\" NumberOfLines=\"0\" "
                "NumberOfStrips=\"0\" NumberOfPolys=\"%" PRIu64 "\">\n",
                plan->points, plan->faces);
    } else if (!is_appended(plan)) {
        fputs("\n        </DataArray>\n", to);
    }
    if (index == plan->count) {
        fputs("      </Polys>\n    </Piece>\n  </PolyData>\n", to);
        if (is_appended(plan))
            fprintf(to, "  <AppendedData encoding=\"%s\">\n   _",
                    encoding == WHITTLE_ENCODING_RAW ? "raw" : "base64");
        else
            fputs("</VTKFile>\n", to);
        return;
    }
    print_array(to, plan, index, "");
    char offset[NUMBER_TEXT_SIZE];
    snprintf(offset, sizeof offset, "\"%" PRIu64 "\"", plan->arrays[index].offset);
    if (is_appended(plan))
        fprintf(to, " format=\"appended\" offset=%-22s/>\n", offset);
    else
        fprintf(to, " format=\"%s\">\n", encoding == WHITTLE_ENCODING_ASCII ? "ascii" : "binary");
}

void pvtp_print(FILE *to, const vtp_plan *plan, const json_t *names)
{
    print_root(to, plan, "PPolyData");
    fputs("  <PPolyData GhostLevel=\"0\">\n", to);
    for (uint32_t i = 0; plan->arrays[i].section != VTP_POLYS; i++) {
        print_array(to, plan, i, "P");
        fputs("/>\n", to);
    }
    fputs("      </PPoints>\n", to);
    for (size_t i = 0; i < json_array_size(names); i++) {
        fputs("      <Piece", to);
        print_name(to, "Source", json_string_value(json_array_get(names, i)));
        fputs("/>\n", to);
    }
    fputs("  </PPolyData>\n</VTKFile>\n", to);
}
