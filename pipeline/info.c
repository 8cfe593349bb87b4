#include "compare/survey.h"
#include "io/scalar_names.h"
#include "pipeline/call.h"
#include <stdio.h>
#include <string.h>

_Static_assert((int)WHITTLE_MAX_ATTRIBUTES == (int)MAX_ATTRIBUTES, "the report lists every attribute");

static void describe_attributes(const layout *layout, whittle_info_report *report)
{
    for (const attribute *at = layout->attributes; at < layout->attributes + layout->count; at++) {
        whittle_attribute_info *info = &report->attributes[report->attribute_count++];
        json_t *name = extras_text(at->name, strlen(at->name));
        snprintf(info->name, sizeof info->name, "%s", name ? json_string_value(name) : "");
        info->kind = is_face_field(at) ? "face_field" : attribute_kind_name(at->kind);
        json_decref(name);
    }
}

static void describe_data(const distributed_mesh *mesh, const extras *extras, whittle_info_report *report)
{
    report->double_positions = mesh->layout.doubles;
    report->materials = extras_material_count(extras);
    describe_attributes(&mesh->layout, report);
    describe_attributes(&mesh->face_layout, report);
}

static void describe(task *task, const call *call, void *report)
{
    distributed_mesh mesh = {0};
    extras extras = {0};
    survey survey;
    progress_stage(task, "read", 0.25);
    if (io_read(task, call->files, &mesh, &extras) == WHITTLE_OK) {
        progress_stage(task, "survey", 0.55);
        describe_data(&mesh, &extras, report);
        survey_mesh(&survey, &mesh, &mesh.bounds, CHUNK_KEEP);
        progress_stage(task, "crossings", 1);
        survey_crossings(&survey, call->files->inputs[0], CHUNK_CONSUME);
        ((whittle_info_report *)report)->figures = survey.figures;
    }
    distributed_close(&mesh);
    extras_close(&extras);
}

whittle_status whittle_info_files(const whittle_job *job, const whittle_files *files,
                                  whittle_info_report *report)
{
    return RUN_CALL(describe, report, job, files);
}
