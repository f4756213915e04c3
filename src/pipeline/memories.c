#include "pipeline/memories.h"

#include "base/arith.h"

/* Wider than the space between a required trail's two buffers, or they could lie on either side. */
static uint64_t fence_width(const snug_graph *graph)
{
    uint64_t width = 1;
    for (size_t i = 0; graph->memories.count && i < graph->ops.count; i++) {
        for (size_t s = 0; s < graph->ops.at[i].sharing_count; s++) {
            const snug_sharing *way = &graph->ops.at[i].sharing[s];
            if (way->required && way->kind == SNUG_SHARING_TRAIL)
                width = MAX(width,
                            way->bytes + 1 - MIN(graph->tensors.at[way->output].bytes, way->bytes));
        }
    }
    return width;
}

snug_status snug_lay_out_memories(struct pool *pool, const snug_graph *graph, uint64_t alignment,
                                  struct address_space *space, snug_error *err)
{
    uint64_t fence = fence_width(graph);
    space->count = graph->memories.count + 1;
    NEW(pool, space->bases, space->count);
    for (size_t t = 0;
         graph->memories.count && t < graph->tensors.count && alignment <= MAX_ALIGNMENT; t++)
        alignment = lcm(alignment, graph->tensors.at[t].alignment);
    for (size_t i = 0; i < graph->memories.count; i++) {
        space->bases[i + 1] = space->bases[0];
        space->bases[0] = round_up(space->bases[0] + graph->memories.at[i].size + fence, alignment);
        if (space->bases[0] > MAX_BYTES / 2 || alignment > MAX_ALIGNMENT)
            return BAD_INPUT(err, "the fixed memories are too large, or the alignments have no "
                                  "common multiple below 2^30");
    }
    return SNUG_OK;
}

void snug_locate_buffer(const struct address_space *space, uint64_t address, snug_buffer *buffer)
{
    size_t memory = address < space->bases[0];
    for (size_t count = space->count - 1; memory && count > 1; count -= count / 2)
        if (space->bases[memory + count / 2] <= address)
            memory += count / 2;
    buffer->memory = (uint32_t)memory;
    buffer->offset = address - space->bases[memory];
}

uint64_t snug_height_for(const snug_graph *graph, const struct address_space *space,
                         uint64_t needed)
{
    return needed == SNUG_UNSET
               ? needed
               : saturating_add(needed - MIN(graph->counted_bytes, needed), space->bases[0]);
}

uint64_t snug_needed_for(const snug_graph *graph, const struct address_space *space,
                         uint64_t height)
{
    return height - MIN(space->bases[0], height) + graph->counted_bytes;
}
