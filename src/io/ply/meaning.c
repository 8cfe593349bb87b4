#include "io/ply/meaning.h"
#include "io/text.h"
#include "mesh/mesh.h"
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct spelling {
    attribute_kind kind;
    const char *name;
    uint32_t least_width;
    const char *properties[5];
} spelling;

static const spelling spellings[] = {
    {ATTRIBUTE_COLOR, "color", 3, {"red", "green", "blue", "alpha"}},
    {ATTRIBUTE_COLOR, "color", 3, {"diffuse_red", "diffuse_green", "diffuse_blue", "diffuse_alpha"}},
    {ATTRIBUTE_COLOR, "color", 3, {"r", "g", "b", "a"}},
    {ATTRIBUTE_NORMAL, "normal", 3, {"nx", "ny", "nz"}},
    {ATTRIBUTE_NORMAL, "normal", 3, {"normal_x", "normal_y", "normal_z"}},
    {ATTRIBUTE_TEXCOORD, PLY_VERTEX_TEXCOORDS, 2, {"s", "t"}},
    {ATTRIBUTE_TEXCOORD, PLY_VERTEX_TEXCOORDS, 2, {"texture_u", "texture_v"}},
    {ATTRIBUTE_TEXCOORD, PLY_VERTEX_TEXCOORDS, 2, {"texture_s", "texture_t"}},
    {ATTRIBUTE_TEXCOORD, PLY_VERTEX_TEXCOORDS, 2, {"u", "v"}},
};

static ply_element *find_element(ply_header *header, const char *name)
{
    for (ply_element *at = header->elements; at < header->elements + header->element_count; at++)
        if (at->count && !strcasecmp(at->name, name))
            return at;
    return NULL;
}

/* Among the properties that have no meaning yet. NO_INDEX if there is none. */
static uint32_t find_property(const ply_element *element, const char *name, bool is_list)
{
    for (uint32_t i = 0; element && name && i < element->property_count; i++) {
        const ply_property *at = &element->properties[i];
        if (!at->wanted && !at->is_plain && at->is_list == is_list && !strcasecmp(at->name, name))
            return i;
    }
    return NO_INDEX;
}

static void bind(ply_element *element, uint32_t property, const attribute *attribute, uint32_t word,
                 ply_bindings *bindings)
{
    element->properties[property].wanted = true;
    bindings->items[bindings->count++] = (ply_binding){property, attribute->offset + word, attribute};
}

static scalar_type kept_type(number_type type)
{
    return type > SCALAR_FLOAT64 ? SCALAR_FLOAT64 : (scalar_type)type;
}

static void bind_spelled(ply_element *element, attribute_kind kind, layout *layout, ply_bindings *bindings)
{
    for (const spelling *at = spellings; at < spellings + sizeof spellings / sizeof *spellings; at++) {
        uint32_t found[5], width = 0;
        while ((found[width] = find_property(element, at->properties[width], false)) != NO_INDEX)
            width++;
        if (at->kind != kind || width < at->least_width)
            continue;
        const attribute *added =
            layout_add(layout, kind, at->name, kept_type(element->properties[found[0]].type), width);
        for (uint32_t word = 0; word < width; word++)
            bind(element, found[word], added, word, bindings);
        return;
    }
}

static bool is_face_value(const char *name)
{
    static const char *const others[] = {"flags", "red", "green", "blue", "alpha", "texnumber"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!strcasecmp(name, others[i]))
            return false;
    return true;
}

bool ply_name_has_meaning(const char *name, bool of_faces)
{
    for (const spelling *at = spellings; at < spellings + sizeof spellings / sizeof *spellings; at++)
        for (const char *const *known = at->properties; *known; known++)
            if (!strcasecmp(name, *known) && (!of_faces || at->kind == ATTRIBUTE_COLOR))
                return true;
    return of_faces && !is_face_value(name);
}

/* What a comment says of the array that begins at a property; 0 if none does. */
static json_int_t declared_components(const json_t *arrays, const ply_element *element,
                                      const ply_property *at)
{
    char key[2 * ATTRIBUTE_NAME_SIZE];
    snprintf(key, sizeof key, "%.20s %.*s", element->name, ATTRIBUTE_NAME_SIZE, at->name);
    return json_integer_value(json_object_get(arrays, key));
}

static void mark_plain(const json_t *arrays, ply_element *element)
{
    for (uint32_t i = 0; element && i < element->property_count; i++)
        element->properties[i].is_plain = declared_components(arrays, element, &element->properties[i]) == 1;
}

/* The components of the array that a comment declares and that begins at property `first`, or else 1. */
static uint32_t find_array(const json_t *arrays, const ply_element *element, uint32_t first,
                           attribute_name *name)
{
    const ply_property *at = &element->properties[first];
    char text[2 * ATTRIBUTE_NAME_SIZE];
    const json_int_t count = declared_components(arrays, element, at);
    if (count < 2 || count > element->property_count - first)
        return 1;
    snprintf(name->text, sizeof name->text, "%.*s", (int)(strlen(at->name) - strlen("_0")), at->name);
    for (uint32_t i = 0; i < count; i++) {
        snprintf(text, sizeof text, "%s_%u", name->text, i);
        if (at[i].wanted || at[i].is_list || at[i].type != at->type || strcmp(at[i].name, text) != 0)
            return 1;
    }
    return (uint32_t)count;
}

/* A property of no known name becomes a field or a label, as long as there is room. */
static void bind_rest(source *source, const json_t *arrays, ply_element *element, layout *layout,
                      ply_bindings *bindings)
{
    const bool per_face = layout == &source->face_layout;
    for (uint32_t i = 0; element && i < element->property_count; i++) {
        const ply_property *at = &element->properties[i];
        if (at->wanted || at->is_list || (per_face && !at->is_plain && !is_face_value(at->name)))
            continue;
        attribute_name name;
        const uint32_t components = find_array(arrays, element, i, &name);
        const scalar_type type = kept_type(at->type);
        const attribute *added =
            source_attribute_count(source) + components > MAX_ATTRIBUTES
                ? NULL
                : layout_add_array(layout, number_is_real(type) ? ATTRIBUTE_FIELD : ATTRIBUTE_LABEL,
                                   components > 1 ? name.text : at->name, type, components, per_face);
        for (uint32_t k = 0; added && k < components; k++)
            bind(element, i + k, added + k, 0, bindings);
    }
}

/* Enters "array ELEMENT NAME COMPONENTS" under the element and its first property. False for other comments.
 * `arrays` may be NULL. */
static bool note_array(json_t *arrays, const char *line)
{
    char element[8], name[ATTRIBUTE_NAME_SIZE], digits[4], key[2 * ATTRIBUTE_NAME_SIZE], more = 0;
    if (sscanf(line, PLY_ARRAY_KEYWORD " %7s %63s %3[0-9] %c", element, name, digits, &more) != 3 ||
        (strcmp(element, "vertex") != 0 && strcmp(element, "face") != 0))
        return false;
    const long components = strtol(digits, NULL, 10);
    snprintf(key, sizeof key, "%s %s%s", element, name, components > 1 ? "_0" : "");
    json_object_set_new_nocheck(arrays, key, json_integer(components));
    return true;
}

static bool find_positions(const source *source, ply_meaning *meaning)
{
    static const char *const names[3] = {"x", "y", "z"};
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t found = meaning->axes[axis] = find_property(meaning->vertices, names[axis], false);
        if (found == NO_INDEX)
            return input_fail(&source->input, "there are no vertices with the property %s", names[axis]);
        meaning->vertices->properties[found].wanted = meaning->vertices->properties[found].is_position = true;
    }
    return true;
}

static bool find_indices(const source *source, ply_element *element, uint32_t *found)
{
    if (!element)
        return true;
    *found = find_property(element, "vertex_indices", true);
    if (*found == NO_INDEX)
        *found = find_property(element, "vertex_index", true);
    if (*found == NO_INDEX)
        return input_fail(&source->input, "'%s' has no list called vertex_indices or vertex_index",
                          element->name);
    element->properties[*found].wanted = true;
    return true;
}

static void bind_texcoord_lists(source *source, ply_meaning *meaning)
{
    enum { MOST_SETS = 4 };
    char name[16] = "texcoord";
    for (uint32_t set = 1, found;
         set <= MOST_SETS && (found = find_property(meaning->faces, name, true)) != NO_INDEX; set++) {
        bind(meaning->faces, found,
             layout_add(&source->corner_layout, ATTRIBUTE_TEXCOORD, name, SCALAR_FLOAT32, 2), 0,
             &meaning->of_corner);
        snprintf(name, sizeof name, "texcoord%u", set);
    }
    /* The lists override the vertices' own coordinates, so it is as lists that they are written. */
    layout *of_vertex = &source->tables[0].layout;
    const attribute *overridden = layout_find(of_vertex, ATTRIBUTE_TEXCOORD, NULL);
    if (!overridden || !source->corner_layout.count)
        return;
    omit(source->omissions, "the vertices' texture coordinates, since the faces have their own");
    memcpy(of_vertex->attributes[overridden - of_vertex->attributes].name, "texcoord", sizeof "texcoord");
}

/* MeshLab's convention, which photogrammetry tools follow: "comment TextureFile NAME" for each page. */
static bool take_comments(source *source, const ply_header *header, ply_meaning *meaning)
{
    static const char keyword[] = "TextureFile";
    json_t *comments = json_array();
    meaning->pages = ARENA_NEW(&source->task->scratch, uint32_t, header->comment_count);
    for (size_t i = 0; i < header->comment_count && !task_failed(source->task); i++) {
        const char *line = header->comments[i];
        if (!strncasecmp(line, keyword, sizeof keyword - 1) && is_blank(line[sizeof keyword - 1]))
            meaning->pages[meaning->page_count++] = extras_add_page(
                source->task, source->extras, source->input.path, skip_blanks(line + sizeof keyword));
        else if (!note_array(NULL, line))
            json_array_append_new(comments, extras_text(line, strlen(line)));
    }
    extras_add_comments(source->extras, comments);
    json_decref(comments);
    return !task_failed(source->task);
}

/* Without a page for each face, the vertices carry the first, so that none needs splitting. */
static void bind_pages(source *source, ply_meaning *meaning)
{
    const uint32_t found = find_property(meaning->faces, "texnumber", false);
    if (!meaning->page_count)
        return;
    const attribute *added = layout_add(found == NO_INDEX ? &source->tables[0].layout : &source->face_layout,
                                        ATTRIBUTE_MATERIAL, "material", SCALAR_UINT32, 1);
    if (found != NO_INDEX)
        bind(meaning->faces, found, added, 0, &meaning->of_face);
}

static void omit_rest(const source *source, const ply_header *header, const ply_meaning *meaning)
{
    if (header->unknown_count)
        omit(source->omissions, "%s with no keyword, starting with '%.40s'",
             header->unknown_count > 1 ? "header lines" : "a header line", header->unknown_word);
    for (const ply_element *at = header->elements; at < header->elements + header->element_count; at++) {
        const bool read = at == meaning->vertices || at == meaning->faces || at == meaning->strips;
        if (!read && at->count)
            omit(source->omissions, "the element %s", at->name);
        for (uint32_t i = 0; read && i < at->property_count; i++)
            if (!at->properties[i].wanted)
                omit(source->omissions, "the %s property %s", at->name, at->properties[i].name);
    }
}

bool ply_interpret(source *source, ply_header *header, ply_meaning *meaning)
{
    *meaning = (ply_meaning){.vertices = find_element(header, "vertex"),
                             .faces = find_element(header, "face"),
                             .strips = find_element(header, "tristrips")};
    if (!meaning->faces && !meaning->strips)
        return true; /* an empty tile; the loader refuses a mesh of nothing else */
    if (!find_positions(source, meaning) || !find_indices(source, meaning->faces, &meaning->face_indices) ||
        !find_indices(source, meaning->strips, &meaning->strip_indices) ||
        !take_comments(source, header, meaning))
        return false;
    layout *of_vertex = &source->tables[0].layout;
    source->tables[0].count = meaning->vertices->count;
    source->decimal = header->ascii;
    json_t *arrays = json_object();
    for (size_t i = 0; i < header->comment_count; i++)
        note_array(arrays, header->comments[i]);
    mark_plain(arrays, meaning->vertices);
    mark_plain(arrays, meaning->faces);
    for (attribute_kind kind = ATTRIBUTE_COLOR; kind <= ATTRIBUTE_TEXCOORD; kind++)
        bind_spelled(meaning->vertices, kind, of_vertex, &meaning->of_vertex);
    if (!layout_find(of_vertex, ATTRIBUTE_COLOR, NULL))
        bind_spelled(meaning->faces, ATTRIBUTE_COLOR, &source->face_layout, &meaning->of_face);
    bind_texcoord_lists(source, meaning);
    bind_pages(source, meaning);
    bind_rest(source, arrays, meaning->vertices, of_vertex, &meaning->of_vertex);
    bind_rest(source, arrays, meaning->faces, &source->face_layout, &meaning->of_face);
    json_decref(arrays);
    omit_rest(source, header, meaning);
    return true;
}
