#include "formats/tflite/tiling/overhead.h"
#include "formats/tflite/tiling/tiling.h"

enum {
    FILE_BYTES_PER_NODE = 88 /* An operator, its output and that one's offset. */
};

static snug_status find_tariff(struct pool *pool, const snug_model *model, const char *kernels,
                               struct tariff *tariff, snug_error *err)
{
    const struct lite *lite = model->details;
    struct cutting *cuttings;
    const struct family *family;
    uint8_t *widths;
    TRY(snug_tflite_find_family(kernels, &family, err));
    NEW(pool, cuttings, lite->ops.count);
    NEW(pool, widths, lite->tensors.count);
    for (size_t t = 0; t < lite->tensors.count; t++)
        widths[t] = (uint8_t)width_of(&lite->tensors.at[t]);
    *tariff = (struct tariff){.cuttings = cuttings,
                              .element_bytes = widths,
                              .tensors = snug_tflite_tensor_overhead,
                              .file_bytes_per_node = FILE_BYTES_PER_NODE,
                              .most_joined = MOST_JOINED};
    tariff->added[NODE_SLICE] = snug_tflite_op_overhead(OP_SLICE, TYPE_INT8, 0);
    tariff->added[NODE_PAD] = snug_tflite_op_overhead(OP_PAD, TYPE_INT8, 0);
    tariff->added[NODE_JOIN] = snug_tflite_op_overhead(OP_CONCATENATION, TYPE_INT8, 0);
    TRY(snug_tflite_find_cuttings(pool, lite, model->graph, family, cuttings));
    for (size_t id = 0; id < lite->ops.count; id++) {
        if (id >= lite->subgraphs.at[0].end_op)
            cuttings[id].why_whole = "only the main subgraph is tiled";
        if (lite->numbers_its_operators)
            cuttings[id].why_whole = "the model's metadata counts on its operators' numbers";
        if (lite->consumer.frozen)
            cuttings[id].why_whole = "the model's plan must stay as it is";
    }
    return SNUG_OK;
}

static struct bytes bytes_of(const snug_model *model)
{
    return ((const struct lite *)model->details)->file.bytes;
}

const struct tiler snug_tflite_tiler = {find_tariff, snug_tflite_write_draft, bytes_of};
