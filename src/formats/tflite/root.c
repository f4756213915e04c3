#include "formats/tflite/root.h"

static bool is_ours(struct flatbuffer *file, struct table metadata)
{
    return snug_tflite_is_named(file, metadata, PLAN_METADATA) ||
           snug_tflite_is_named(file, metadata, KERNELS_METADATA) ||
           snug_tflite_is_named(file, metadata, KEEP_INPUTS_METADATA);
}

snug_status snug_tflite_list_tables(struct root *root, struct table table, uint32_t field,
                                    place_vec *places)
{
    struct vector list = snug_fb_span(&root->file, table, field, 4);
    for (uint32_t i = 0; i < list.count; i++) {
        struct table entry = snug_fb_table_at(&root->file, list, i);
        if (places != &root->metadata || !is_ours(&root->file, entry))
            PUSH(root->prefix.pool, *places, (int64_t)entry.at);
    }
    return SNUG_OK;
}

snug_status snug_tflite_start_root(struct pool *pool, const struct lite *lite, struct root **root,
                                   snug_error *err)
{
    NEW(pool, *root, 1);
    struct root *made = *root;
    made->lite = lite;
    made->file = snug_fb_open(lite->file.bytes);
    made->prefix.pool = pool;
    for (uint32_t field = MODEL_KNOWN_FIELDS; field < lite->root.field_count; field++)
        if (snug_fb_field(&made->file, lite->root, field, 1))
            return BAD_INPUT(err,
                             "the model's root has a field, %" PRIu32
                             ", that is newer than this Snugfit and would be lost",
                             field);
    TRY(snug_tflite_list_tables(made, lite->root, MODEL_BUFFERS, &made->buffers));
    return snug_tflite_list_tables(made, lite->root, MODEL_METADATA, &made->metadata);
}

snug_status snug_tflite_add_buffer(struct root *root, size_t bytes, size_t alignment,
                                   uint8_t **data)
{
    struct prefix *prefix = &root->prefix;
    int64_t vector = snug_prefix_vector(prefix, bytes, 1, alignment, data);
    PUSH(prefix->pool, root->buffers, snug_prefix_table(prefix, &vector, 1, 1));
    if (prefix->failed)
        return SNUG_NO_MEMORY;
    *data = prefix->at + prefix->room + vector + 4;
    return SNUG_OK;
}

snug_status snug_tflite_finish_root(struct root *root, uint8_t *old, struct bytes *prefix,
                                    snug_error *err)
{
    const struct lite *lite = root->lite;
    const place_vec *lists[MODEL_KNOWN_FIELDS] = {[MODEL_OPCODES] = &root->opcodes,
                                                  [MODEL_SUBGRAPHS] = &root->subgraphs,
                                                  [MODEL_BUFFERS] = &root->buffers,
                                                  [MODEL_METADATA] = &root->metadata};
    int64_t fields[MODEL_KNOWN_FIELDS] = {
        (int64_t)snug_fb_scalar(&root->file, lite->root, MODEL_VERSION, 4)};
    for (uint32_t field = MODEL_VERSION + 1; field < MODEL_KNOWN_FIELDS; field++)
        fields[field] =
            lists[field] && lists[field]->room
                ? snug_prefix_places(&root->prefix, lists[field]->at, lists[field]->count)
                : (int64_t)snug_fb_target(&root->file, lite->root, field);
    if (!root->metadata.count)
        fields[MODEL_METADATA] = 0;
    TRY(snug_fb_status(&root->file, err));
    TRY(snug_prefix_finish(&root->prefix,
                           snug_prefix_table(&root->prefix, fields, MODEL_KNOWN_FIELDS, ~1U),
                           lite->file.bytes.at, prefix));
    if (!lite->absolute_fields.count && prefix->size + (uint64_t)lite->file.bytes.size > INT32_MAX)
        return BAD_INPUT(err,
                         "with its plan the model would pass 2 GiB, the most for a flatbuffer");
    for (size_t i = 0; i < lite->absolute_fields.count; i++) {
        size_t field = lite->absolute_fields.at[i];
        store_little(old + field, 8, load_little(lite->file.bytes.at + field, 8) + prefix->size);
    }
    return SNUG_OK;
}
