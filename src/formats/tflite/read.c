#include "base/arith.h"
#include "check/check.h"
#include "formats/tflite/arena/arena.h"
#include "formats/tflite/tiling/tiling.h"

static bool owns_bytes(struct bytes bytes)
{
    return bytes.size >= 8 && memcmp(bytes.at + 4, "TFL3", 4) == 0;
}

static bool is_for_npu(const struct lite *lite)
{
    FOR_EACH (const struct lite_op, op, lite->ops)
        if (is_custom(op, "ethos-u"))
            return true;
    return false;
}

static bool places_variables(const struct lite *lite)
{
    for (uint32_t t = 0; t < lite->tensors.count; t++)
        if (lite->tensors.at[t].is_variable && own_offset_of(lite, t) != SNUG_UNSET)
            return true;
    return false;
}

/* Finds what limits the plan. Only the most important caveat is kept. */
static snug_status find_limits(snug_model *model, struct lite *lite)
{
    for (size_t i = lite->ops.count; i-- > 0;)
        if (!snug_tflite_knows_kernel(&lite->ops.at[i]))
            NEED(model->caveat = snug_format(
                     lite->pool,
                     "The operator %.60s is unknown, and so is any scratch that it asks for.",
                     model->graph->ops.at[i].type));
    FOR_EACH (const struct lite_tensor, tensor, lite->tensors)
        if (!width_of(tensor) && !tensor->has_data)
            model->caveat = "Strings and variants have no fixed size, and are not counted.";
    model->is_partly_unknown = model->caveat;
    if (places_variables(lite))
        model->caveat = "The model's plan places variables, so it stays as it is.";
    if (is_for_npu(lite))
        model->caveat = "Vela compiled this model: its offsets are in the NPU's commands, so its "
                        "plan stays as it is.";
    lite->runtime.frozen = places_variables(lite) || is_for_npu(lite);
    return snug_tflite_find_obstacle(lite, model->graph, &model->obstacle);
}

static snug_status read_recorded_kernels(snug_model *model, const struct lite *lite)
{
    struct vector record = lite->kernels_entry.data;
    char *name = snug_copy_text(lite->pool, (const char *)lite->file.bytes.at + record.at,
                                MIN(record.count, KERNELS_RECORD_BYTES));
    NEED(name);
    for (char *at = name; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    model->recorded_kernels = *name && !lite->broken_plan ? name : NULL;
    return SNUG_OK;
}

static snug_status specialise(struct pool *pool, const snug_model *model, const char *kernels,
                              bool is_presumed, struct specialised *specialised, snug_error *err)
{
    const struct lite *lite = model->details;
    const struct family *family;
    struct runtime_model *runtime;
    TRY(snug_tflite_find_family(kernels, &family, err));
    NEED(runtime = snug_copy(pool, model->runtime, sizeof *runtime));
    TRY(snug_tflite_add_builds(pool, lite, family, runtime, err));
    TRY(snug_graph_create(&pool->allocator, &specialised->own_graph, err));
    struct family sharing = *family;
    sharing.safe_for |= is_presumed ? REFERENCE : 0;
    TRY(snug_tflite_build_graph(pool, lite, &sharing, specialised->own_graph, err));
    specialised->graph = specialised->own_graph;
    specialised->runtime = runtime;
    specialised->kernels = family->name;
    return SNUG_OK;
}

static snug_status build_model(struct pool *scratch, snug_model *model, struct lite *lite,
                               snug_error *err)
{
    const struct family *family;
    TRY(snug_tflite_find_family(model->kernels, &family, err));
    snug_graph_destroy(model->own_graph);
    model->own_graph = NULL;
    TRY(snug_graph_create(&model->pool.allocator, &model->own_graph, err));
    TRY(snug_tflite_build_graph(scratch, lite, family, model->own_graph, err));
    TRY(snug_tflite_model_runtime(lite));
    TRY(snug_tflite_add_builds(lite->pool, lite, family, &lite->runtime, err));
    model->kernels = family->name;
    model->graph = model->own_graph;
    model->runtime = &lite->runtime;
    model->details = lite;
    return read_recorded_kernels(model, lite);
}

/* SNUG_FAULT if the model's plan is wrong even for the kernels that it was made for. */
static snug_status verify_own_plan(struct pool *scratch, const snug_model *model, snug_error *err)
{
    snug_options options = SNUG_OPTIONS_INIT;
    const struct family *family;
    struct specialised run = {0};
    snug_plan *own = NULL;
    bool is_known = model->recorded_kernels &&
                    snug_tflite_find_family(model->recorded_kernels, &family, err) == SNUG_OK;
    options.allocator = &scratch->allocator;
    snug_status status = specialise(
        scratch, model, is_known ? model->recorded_kernels : "reference", false, &run, err);
    if (status == SNUG_OK)
        status = snug_own_plan(run.graph, run.runtime, &options, &own, err);
    if (status == SNUG_OK)
        status = snug_verify_plan(run.graph, own, &options, err);
    snug_plan_destroy(own);
    snug_graph_destroy(run.own_graph);
    return status;
}

/* Tools that renumber tensors keep the old plan. A wrong plan that places variables is ignored,
 * since it would otherwise freeze the model. */
static snug_status check_own_plan(struct pool *scratch, snug_model *model, struct lite *lite,
                                  snug_error *err)
{
    snug_error fault = {0};
    if (lite->broken_plan && is_for_npu(lite))
        return BAD_INPUT(err, "%s. Vela keeps a plan that it finds: give it the model without one",
                         lite->broken_plan);
    if (!lite->own_plan.at || is_for_npu(lite))
        return SNUG_OK;
    snug_status status = verify_own_plan(scratch, model, &fault);
    lite->runtime.own_is_stale = status == SNUG_FAULT;
    if (status != SNUG_OK && status != SNUG_FAULT) {
        *err = fault;
        return status;
    }
    if (status == SNUG_OK || !places_variables(lite))
        return SNUG_OK;
    NEED(lite->broken_plan = snug_format(lite->pool, "%s", fault.message));
    lite->own_plan = (struct vector){0};
    lite->plan_entry.is_patchable = false;
    return build_model(scratch, model, lite, err);
}

static snug_status read_tflite(struct pool *scratch, snug_model *model, struct bytes bytes,
                               snug_error *err)
{
    struct lite *lite;
    if (!owns_bytes(bytes))
        return BAD_INPUT(err, "this is no TFLite model: bytes 4 to 7 are not \"TFL3\"");
    NEW(&model->pool, lite, 1);
    lite->pool = &model->pool;
    lite->file = snug_fb_open(bytes);
    TRY(snug_tflite_parse(lite, err));
    TRY(snug_tflite_size_tensors(lite, err));
    TRY(snug_tflite_find_effects(scratch, lite));
    TRY(snug_fb_status(&lite->file, err));
    TRY(build_model(scratch, model, lite, err));
    TRY(check_own_plan(scratch, model, lite, err));
    model->carries_plan = lite->own_plan.at != 0;
    model->broken_plan = lite->broken_plan;
    model->records_keep_inputs = lite->keep_entry.count > 0;
    for (size_t i = 0; i < lite->subgraphs.at[0].inputs.count; i++)
        model->has_open_sizes |=
            snug_tflite_operand(lite, lite->subgraphs.at[0].inputs, i)->open_axes != 0;
    model->constant_bytes = lite->constant_bytes;
    return find_limits(model, lite);
}

const struct format snug_tflite_format = {
    .kind = "tflite",
    .extension = ".tflite",
    .owns_bytes = owns_bytes,
    .read_bytes = read_tflite,
    .specialise = specialise,
    .rewrite = snug_tflite_write,
    .processors = &snug_tflite_processors,
    .list_operations = snug_tflite_list_operations,
    .tiler = &snug_tflite_tiler,
    .runtime_name = "TFLite Micro",
    .not_counted = "the interpreter's own data and the scratch of optimised kernels, which share "
                   "the arena and vary by target",
    .not_counted_for_kernels =
        "the interpreter's own data, which shares the arena and varies by target"};
