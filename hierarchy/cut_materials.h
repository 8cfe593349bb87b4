/* The materials of a cut: those that its faces have, and for a baked one a copy for each page's atlas. */
#pragma once
#include "hierarchy/file.h"
#include "mesh/sort.h"

/* It is the same on every rank, and lives in the scratch arena. */
typedef struct cut_materials {
    uint32_t stored_count, baked_count;
    const uint32_t *all; /* for version 1, whose cuts have every material: the label of each */
    keyed *used;         /* otherwise, the label of each that is used */
    size_t used_count;
} cut_materials;

/* Collective. Adds them to `extras`, with the file's comments. */
void cut_materials_add(cut_materials *materials, hierarchy_file *file, const whittle_cut_choice *meshlets,
                       uint32_t count, extras *extras);

/* The label for a material number of a page. */
uint32_t cut_material_label(const cut_materials *materials, uint32_t page, uint32_t number);
