#include "base/arith.h"
#include "formats/tflite/tiling/tiling.h"

static bool owns_bytes(struct bytes bytes)
{
    return bytes.size >= 8 && memcmp(bytes.at + 4, "TFL3", 4) == 0;
}

/* Finds what limits the plan, and the one thing about it that the user most needs to hear. */
static snug_status find_limits(snug_model *model, struct lite *lite)
{
    for (size_t i = lite->ops.count; i-- > 0;)
        if (!snug_tflite_knows_kernel(&lite->ops.at[i]))
            NEED(model->caveat = snug_format(
                     lite->pool,
                     "The operator %.60s is unknown, and so is any scratch that it asks for.",
                     model->graph->ops.at[i].type));
    for (uint32_t t = 0; t < lite->tensors.count; t++) {
        const struct lite_tensor *tensor = &lite->tensors.at[t];
        if (!width_of(tensor) && !tensor->has_data)
            model->caveat = "Strings and variants have no fixed size, and are not counted.";
    }
    for (uint32_t t = 0; t < lite->tensors.count; t++) {
        if (model->graph->tensors.at[t].storage == SNUG_STORAGE_STATE) {
            model->caveat = "The model's plan places variables, so it stays as it is.";
            lite->consumer.frozen = true;
        }
    }
    for (size_t i = 0; i < lite->ops.count; i++) {
        if (is_custom(&lite->ops.at[i], "ethos-u")) {
            model->caveat = "Vela compiled this model: its offsets are in the NPU's commands, so "
                            "its plan stays as it is.";
            lite->consumer.frozen = true;
        }
    }
    return SNUG_OK;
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
    model->recorded_kernels = *name && lite->own_plan.at ? name : NULL;
    return SNUG_OK;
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
    TRY(snug_graph_create(&model->pool.allocator, &model->own_graph, err));
    TRY(snug_tflite_build_graph(scratch, lite, &snug_tflite_every_family, model->own_graph, err));
    TRY(snug_tflite_model_runtime(lite));
    TRY(snug_tflite_equip(lite->pool, lite, &snug_tflite_every_family, &lite->consumer, err));
    TRY(read_recorded_kernels(model, lite));
    model->graph = model->own_graph;
    model->consumer = &lite->consumer;
    model->carries_plan = lite->own_plan.at != 0;
    model->constant_bytes = lite->constant_bytes;
    model->details = lite;
    return find_limits(model, lite);
}

static snug_status specialise(struct pool *pool, const snug_model *model, const char *kernels,
                              struct specialised *specialised, snug_error *err)
{
    const struct lite *lite = model->details;
    const struct family *family;
    struct consumer *consumer;
    TRY(snug_tflite_find_family(kernels, &family, err));
    NEED(consumer = snug_copy(pool, model->consumer, sizeof *consumer));
    TRY(snug_tflite_equip(pool, lite, family, consumer, err));
    TRY(snug_graph_create(&pool->allocator, &specialised->own_graph, err));
    TRY(snug_tflite_build_graph(pool, lite, family, specialised->own_graph, err));
    specialised->graph = specialised->own_graph;
    specialised->consumer = consumer;
    specialised->kernels = family->name;
    return SNUG_OK;
}

const struct format snug_tflite_format = {
    .kind = "tflite",
    .ending = ".tflite",
    .owns_bytes = owns_bytes,
    .read_bytes = read_tflite,
    .specialise = specialise,
    .rewrite = snug_tflite_write,
    .tiler = &snug_tflite_tiler,
    .runtime = "TFLite Micro",
    .not_counted = "the interpreter's own data and the scratch of optimised kernels, which share "
                   "the arena and vary by target",
    .not_counted_for_kernels =
        "the interpreter's own data, which shares the arena and varies by target"};
