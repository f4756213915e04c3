/* Reads the metadata that affect a model's plan. */
#include "formats/tflite/tflite.h"

/* Fields of the flatbuffer that describes compressed tensors. */
enum {
    COMPRESSION_SUBGRAPHS = 1,
    COMPRESSION_TENSORS = 0,
    COMPRESSION_TENSOR = 0
};

bool snug_tflite_is_named(struct flatbuffer *file, struct table metadata, const char *name)
{
    struct vector text = snug_fb_span(file, metadata, METADATA_NAME, 1);
    return text.count == strlen(name) && memcmp(file->bytes.at + text.at, name, text.count) == 0;
}

/* Tools that renumber tensors keep the old entry, so a plan that does not match is no error. */
static snug_status read_own_plan(struct lite *lite, struct vector data)
{
    struct vector offsets = {data.at + 4 * (size_t)PLAN_HEADER_WORDS,
                             (uint32_t)lite->tensors.count};
    if (data.count / 4 < PLAN_HEADER_WORDS + lite->tensors.count ||
        (uint32_t)snug_fb_int_at(&lite->file, data, 2) != lite->tensors.count) {
        NEED(lite->broken_plan = snug_format(
                 lite->pool, "the offline plan at byte %zu is not for the model's %zu tensors",
                 data.at, lite->tensors.count));
        return SNUG_OK;
    }
    for (uint32_t t = 0; t < lite->tensors.count; t++) {
        if (snug_fb_int_at(&lite->file, offsets, t) < -1) {
            NEED(lite->broken_plan = snug_format(
                     lite->pool, "the offline plan gives tensor %" PRIu32 " a negative offset", t));
            return SNUG_OK;
        }
    }
    lite->own_plan = offsets;
    return SNUG_OK;
}

static snug_status read_compression(struct lite *lite, struct vector data, snug_error *err)
{
    struct flatbuffer file =
        snug_fb_open((struct bytes){lite->file.bytes.at + data.at, data.count});
    struct vector subgraphs = snug_fb_vector(&file, snug_fb_root(&file), COMPRESSION_SUBGRAPHS, 4);
    for (uint32_t s = 0; s < subgraphs.count && s < lite->subgraphs.count; s++) {
        const struct lite_subgraph *subgraph = &lite->subgraphs.at[s];
        struct vector list =
            snug_fb_vector(&file, snug_fb_table_at(&file, subgraphs, s), COMPRESSION_TENSORS, 4);
        for (uint32_t i = 0; i < list.count; i++) {
            uint64_t index =
                snug_fb_scalar(&file, snug_fb_table_at(&file, list, i), COMPRESSION_TENSOR, 4);
            if (index >= subgraph->end_tensor - subgraph->first_tensor)
                return BAD_INPUT(err,
                                 COMPRESSION_METADATA " names tensor %" PRIu64
                                                      " of subgraph %" PRIu32
                                                      ", which does not exist",
                                 index, s);
            lite->tensors.at[subgraph->first_tensor + index].is_compressed = true;
        }
    }
    snug_status status = snug_fb_status(&file, err);
    if (status != SNUG_OK)
        snug_error_prefix(err, "in " COMPRESSION_METADATA ": ");
    return status;
}

static bool is_patchable(const struct lite *lite, const struct stored_buffer *buffers,
                         const struct lite_entry *entry)
{
    for (uint32_t i = 0; i < lite->buffers.count; i++)
        if (buffers[i].used && buffers[i].data.at == entry->data.at)
            return false;
    return entry->count == 1 && lite->plan_entry.data.at != lite->kernels_entry.data.at;
}

static struct lite_entry *our_entry(struct lite *lite, struct table table)
{
    return snug_tflite_is_named(&lite->file, table, PLAN_METADATA)          ? &lite->plan_entry
           : snug_tflite_is_named(&lite->file, table, KERNELS_METADATA)     ? &lite->kernels_entry
           : snug_tflite_is_named(&lite->file, table, KEEP_INPUTS_METADATA) ? &lite->keep_entry
                                                                            : NULL;
}

snug_status snug_tflite_read_metadata(struct lite *lite, struct stored_buffer *buffers,
                                      snug_error *err)
{
    struct flatbuffer *file = &lite->file;
    struct lite_entry *plan = &lite->plan_entry, *kernels = &lite->kernels_entry;
    lite->metadata = snug_fb_vector(file, lite->root, MODEL_METADATA, 4);
    for (uint32_t i = 0; i < lite->metadata.count; i++) {
        struct table table = snug_fb_table_at(file, lite->metadata, i);
        uint64_t index = snug_fb_scalar(file, table, METADATA_BUFFER, 4);
        TRY(snug_fb_status(file, err));
        if (index >= lite->buffers.count)
            return BAD_INPUT(err, "metadata %" PRIu32 ": its buffer does not exist", i);
        struct lite_entry *ours = our_entry(lite, table);
        if (ours)
            *ours = (struct lite_entry){buffers[index].data, ours->count + 1, false};
        else
            buffers[index].used = true;
        lite->numbers_its_operators |= snug_tflite_is_named(file, table, CONTROL_EDGES_METADATA);
        if (snug_tflite_is_named(file, table, COMPRESSION_METADATA))
            TRY(read_compression(lite, buffers[index].data, err));
    }
    if (plan->count)
        TRY(read_own_plan(lite, plan->data));
    plan->is_patchable = lite->own_plan.at && is_patchable(lite, buffers, plan);
    kernels->is_patchable =
        is_patchable(lite, buffers, kernels) && kernels->data.count == KERNELS_RECORD_BYTES;
    return SNUG_OK;
}
