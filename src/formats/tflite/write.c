/* Writes a plan into the model: over an earlier one if possible, and else under a new root. */
#include "base/arith.h"
#include "formats/tflite/root.h"

/* `*data` is where the entry's bytes go. */
static snug_status add_entry(struct root *root, const char *name, size_t bytes, uint8_t **data)
{
    int64_t fields[] = {snug_prefix_string(&root->prefix, name), (int64_t)root->buffers.count};
    PUSH(root->prefix.pool, root->metadata,
         snug_prefix_table(&root->prefix, fields, COUNT_OF(fields), 1 << METADATA_NAME));
    return snug_tflite_add_buffer(root, bytes, ARENA_ALIGNMENT, data);
}

static void store_kernels(const snug_plan *plan, uint8_t *record)
{
    memset(record, 0, KERNELS_RECORD_BYTES);
    if (plan->kernels)
        memcpy(record, plan->kernels, MIN(strlen(plan->kernels), KERNELS_RECORD_BYTES));
}

static snug_status store_offsets(struct pool *scratch, const snug_model *model,
                                 const snug_plan *plan, uint8_t *words)
{
    const struct lite *lite = model->details;
    uint64_t *offsets;
    NEW(scratch, offsets, lite->tensors.count);
    snug_gather_offsets(model->graph, &lite->runtime, plan, offsets);
    for (size_t t = 0; t < lite->tensors.count; t++)
        store_little(words + 4 * t, 4, lite->runtime.takes_no_offset[t] ? SNUG_UNSET : offsets[t]);
    return SNUG_OK;
}

/* Even without offsets, a tiling or a kept input may hold for those kernels only. */
static bool names_kernels(const snug_model *model, const snug_plan *plan)
{
    return plan->kernels &&
           (has_offsets(plan) || model->original || plan->account.options.keep_inputs);
}

static snug_status prepend_plan(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, uint8_t *old, struct out *out,
                                snug_error *err)
{
    const struct lite *lite = model->details;
    struct root *root;
    struct bytes prefix;
    uint8_t *data;
    TRY(snug_tflite_start_root(scratch, lite, &root, err));
    if (plan->account.options.keep_inputs) {
        TRY(add_entry(root, KEEP_INPUTS_METADATA, 1, &data));
        *data = 1;
    }
    if (names_kernels(model, plan)) {
        TRY(add_entry(root, KERNELS_METADATA, KERNELS_RECORD_BYTES, &data));
        store_kernels(plan, data);
    }
    if (has_offsets(plan)) {
        TRY(add_entry(root, PLAN_METADATA, 4 * (PLAN_HEADER_WORDS + lite->tensors.count), &data));
        store_little(data + 4, 4, lite->subgraphs.count);
        store_little(data + 8, 4, lite->tensors.count);
        TRY(store_offsets(scratch, model, plan, data + 4 * (size_t)PLAN_HEADER_WORDS));
    }
    TRY(snug_tflite_finish_root(root, old, &prefix, err));
    snug_put_bytes(out, prefix.at, prefix.size);
    return SNUG_OK;
}

static snug_status store_order(struct pool *scratch, const struct lite *lite, const snug_plan *plan,
                               uint8_t *old, snug_error *err)
{
    uint32_t *order;
    TRY(snug_tflite_order_of(scratch, lite, plan, &order));
    for (size_t s = 0; s < lite->subgraphs.count; s++) {
        const struct lite_subgraph *subgraph = &lite->subgraphs.at[s];
        for (uint32_t place = subgraph->first_op; place < subgraph->end_op; place++) {
            size_t slot = subgraph->slots_at + 4 * (size_t)(place - subgraph->first_op);
            if (order[place] != place && (subgraph->keeps_order || lite->runtime.frozen))
                return BAD_INPUT(err, "the plan changes an order that this model must keep");
            store_little(old + slot, 4, lite->ops.at[order[place]].table_at - slot);
        }
    }
    return SNUG_OK;
}

static bool can_patch(const struct lite *lite, const snug_plan *plan)
{
    const struct lite_entry *kernels = &lite->kernels_entry;
    return lite->plan_entry.is_patchable &&
           (kernels->is_patchable || (!kernels->count && !plan->kernels));
}

static snug_status store_plan(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                              uint8_t *old, struct out *out, snug_error *err)
{
    const struct lite *lite = model->details;
    bool keeps_record = plan->account.options.keep_inputs == (lite->keep_entry.count > 0);
    if (plan->info.needed > INT32_MAX)
        return BAD_INPUT(err, "the arena passes 2 GiB, the most that a .tflite can describe");
    if (keeps_record && !has_offsets(plan) && !lite->plan_entry.count &&
        !names_kernels(model, plan))
        return SNUG_OK;
    if (!keeps_record || !has_offsets(plan) || !can_patch(lite, plan))
        return prepend_plan(scratch, model, plan, old, out, err);
    if (lite->kernels_entry.count)
        store_kernels(plan, old + lite->kernels_entry.data.at);
    return store_offsets(scratch, model, plan, old + lite->own_plan.at);
}

snug_status snug_tflite_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                              struct out *out, snug_error *err)
{
    const struct lite *lite = model->details;
    struct bytes bytes = lite->file.bytes;
    uint8_t *old = snug_copy(scratch, bytes.at, bytes.size);
    NEED(old);
    TRY(store_order(scratch, lite, plan, old, err));
    if (!lite->runtime.frozen)
        TRY(store_plan(scratch, model, plan, old, out, err));
    snug_put_bytes(out, old, bytes.size);
    return SNUG_OK;
}
