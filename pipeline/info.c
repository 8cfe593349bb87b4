#include "compare/survey.h"
#include "io/scalar_names.h"
#include "pipeline/call.h"
#include <stdio.h>
#include <string.h>

_Static_assert((int)WHITTLE_MAX_ATTRIBUTES == (int)MAX_ATTRIBUTES, "the report lists every attribute");

static void describe_attributes(const layout *layout, const extras *extras, whittle_info_report *report)
{
    report->double_positions = layout->doubles;
    report->materials = extras_material_count(extras);
    report->attribute_count = layout->count;
    for (uint32_t i = 0; i < layout->count; i++) {
        const attribute *attribute = &layout->attributes[i];
        json_t *name = extras_text(attribute->name, strlen(attribute->name));
        snprintf(report->attributes[i].name, sizeof report->attributes[i].name, "%s",
                 name ? json_string_value(name) : "");
        report->attributes[i].kind = attribute_kind_name(attribute->kind);
        json_decref(name);
    }
}

static void describe(task *task, const call *call, void *report)
{
    distributed_mesh mesh = {0};
    extras extras = {0};
    survey survey;
    progress_stage(task, "read", 0.25);
    if (io_read(task, call->files, &mesh, &extras) == WHITTLE_OK) {
        progress_stage(task, "survey", 1);
        survey_mesh(&survey, &mesh, &mesh.bounds, CHUNK_CONSUME);
        describe_attributes(&mesh.layout, &extras, report);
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
