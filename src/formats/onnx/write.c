/* Writes the original file with each graph's node records reordered. Reordering keeps every length,
 * so only the model's splices (external.h) change one. */
#include "formats/onnx/external.h"
#include "formats/onnx/program.h"

enum {
    WORTH_FETCHING = 1 << 16
};

struct onnx_writer {
    const snug_model *model;
    uint32_t **orders; /* For each listing. */
    struct out *out;
};

static bool reads_a_shape(const struct onnx_node *node)
{
    return strcmp(node->type, "Shape") == 0 || strcmp(node->type, "Size") == 0;
}

/* A folded node goes just before its first user. But one that reads a shape goes as early as
 * possible, so that it keeps no tensor alive. */
static void place_folded(const struct listing *listing, uint64_t *keys, bool *has_step)
{
    for (size_t i = listing->nodes.count; i-- > 0;) {
        uint32_t n = listing->order[i];
        const struct onnx_node *node = &listing->nodes.at[n];
        for (size_t k = 0; k < node->needs.count; k++) {
            uint32_t producer = snug_names_find(&listing->producers, node->needs.at[k]);
            if (producer != SNUG_NONE && !has_step[producer])
                keys[producer] = MIN(keys[producer], keys[n]);
        }
        if (!has_step[n] && reads_a_shape(node))
            keys[n] = 0;
    }
}

static snug_status order_as_block(struct pool *pool, const struct onnx *onnx, const snug_plan *plan,
                                  const snug_block *block, uint32_t **orders, snug_error *err)
{
    const struct listing *listing = NULL;
    uint64_t *keys = NULL;
    bool *has_step = NULL, is_reordered = false;
    for (uint32_t now = block->first_step, last = 0; now < block->end_step;
         now = plan->steps.at[now].end) {
        struct origin_of_op origin = onnx->origins.at[plan->steps.at[now].op];
        if (origin.listing == SNUG_NONE || orders[origin.listing])
            continue;
        if (!listing) {
            listing = onnx->file.listings.at[origin.listing];
            NEW(pool, keys, listing->nodes.count);
            NEW(pool, has_step, listing->nodes.count);
            memset(keys, 0xff, listing->nodes.count * sizeof *keys);
        }
        keys[origin.node] = (uint64_t)now + 1;
        has_step[origin.node] = true;
        is_reordered |= origin.node < last;
        last = origin.node;
    }
    if (!listing)
        return SNUG_OK;
    place_folded(listing, keys, has_step);
    NEW(pool, orders[listing->number], listing->nodes.count);
    return snug_onnx_sort(pool, listing, is_reordered ? keys : NULL, orders[listing->number], err);
}

static void put_unchanged(const struct onnx_writer *writer, const uint8_t *at, const uint8_t *end)
{
    while (at < end && !writer->out->failed) {
        size_t size = MIN((size_t)(end - at), ONNX_RESIDENT_BYTES);
        if (writer->model->release_pages && size >= WORTH_FETCHING)
            writer->model->release_pages(writer->model->mapped, (struct bytes){at, size});
        snug_put_bytes(writer->out, at, size);
        at += size;
    }
}

static void put_span(const struct onnx_writer *writer, const uint8_t *at, const uint8_t *end)
{
    const struct splices *splices = writer->model->splices;
    size_t next = 0, count = splices ? splices->list.count : 0;
    for (size_t high = count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (splices->list.at[middle].at < at)
            next = middle + 1;
        else
            high = middle;
    }
    for (; next < count && splices->list.at[next].at < end; next++) {
        const struct splice *splice = &splices->list.at[next];
        put_unchanged(writer, at, splice->at);
        snug_put_bytes(writer->out, splice->with.at, splice->with.size);
        at = splice->end;
    }
    put_unchanged(writer, at, end);
}

/* Recurses as deep as graphs nest. */
static void put_listing(const struct onnx_writer *writer, const struct listing *listing)
{
    const uint32_t *order =
        writer->orders[listing->number] ? writer->orders[listing->number] : listing->order;
    const uint8_t *at = listing->bytes.at;
    for (size_t i = 0; i < listing->nodes.count; at = listing->nodes.at[i++].record.end) {
        const struct onnx_node *node = &listing->nodes.at[order[i]];
        const uint8_t *inside = node->record.at;
        put_span(writer, at, listing->nodes.at[i].record.at);
        for (size_t a = 0; a < node->attributes.count; a++) {
            const struct listing *graph = node->attributes.at[a].graph;
            if (graph) {
                put_span(writer, inside, graph->bytes.at);
                put_listing(writer, graph);
                inside = graph->bytes.end;
            }
        }
        put_span(writer, inside, node->record.end);
    }
    put_span(writer, at, listing->bytes.end);
}

/* A function that is called from several places takes the order of its first call. */
snug_status snug_onnx_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out, snug_error *err)
{
    const struct onnx *onnx = model->details;
    struct onnx_writer writer = {model, NULL, out};
    const uint8_t *at = onnx->file.wire.all.at;
    NEW(scratch, writer.orders, onnx->file.listings.count);
    for (size_t i = 0; i < plan->blocks.count; i++)
        TRY(order_as_block(scratch, onnx, plan, &plan->blocks.at[i], writer.orders, err));
    for (size_t i = 0; i < onnx->file.top_level.count;
         at = onnx->file.top_level.at[i++]->bytes.end) {
        put_span(&writer, at, onnx->file.top_level.at[i]->bytes.at);
        put_listing(&writer, onnx->file.top_level.at[i]);
    }
    put_span(&writer, at, onnx->file.wire.all.end);
    return SNUG_OK;
}
