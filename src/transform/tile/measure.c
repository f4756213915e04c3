/* Tracks the live bytes through one tile's nodes, and chooses which operands alias. Halos are never
 * aliased: that would fix all tiles' relative offsets, which packs badly. */
#include "analysis/inplace.h"
#include "transform/tile/sweep.h"

/* A buffer and its views. They occupy the sum of their live sizes, up to the buffer's size. */
struct class_bytes {
    uint64_t bytes, sum;
};

static void add_live(struct class_bytes *alias_class, int64_t change, uint64_t *live)
{
    *live -= MIN(alias_class->bytes, alias_class->sum);
    alias_class->sum += (uint64_t)change;
    *live += MIN(alias_class->bytes, alias_class->sum);
}

/* An input of the group, a halo from an earlier tile, or a piece of this one. */
struct tracked {
    struct class_bytes own;
    uint32_t alias_class;
    size_t last_use;
    uint64_t bytes;
    bool owns_buffer; /* It is no part of a larger buffer, so it can be a part of a join. */
    bool outlives_tile;
};

struct tracker {
    struct sweep *sweep;
    const struct checkpoint *before;
    struct tracked *items;
    uint64_t live;
};

static uint32_t first_piece(const struct sweep *sweep)
{
    return (uint32_t)sweep->input_count + op_count(sweep);
}

/* NULL for a constant, and for decoded weights that are kept. */
static struct tracked *item_of(const struct tracker *tracker, uint32_t operand)
{
    const struct sweep *sweep = tracker->sweep;
    const struct tiled_program *program = &sweep->program;
    uint32_t tensor = tensor_of(program, operand);
    if (!is_value(sweep->chain->graph, tensor) ||
        is_decoded_once(sweep, writer_in_group(sweep, tensor)))
        return NULL;
    if (!is_piece(program, operand))
        return &tracker->items[group_input_of(sweep, tensor)];
    size_t piece = operand - program->tensor_count;
    return &tracker->items[piece < tracker->before->pieces
                               ? sweep->input_count + writer_in_group(sweep, tensor)
                               : first_piece(sweep) + piece - tracker->before->pieces];
}

static struct class_bytes *class_of(const struct tracker *tracker, const struct tracked *item)
{
    return &tracker->items[item->alias_class].own;
}

/* Slices that are views are all taken before the first tile, so the input dies row by row. */
static void start_input(struct tracker *tracker, const struct group_input *input,
                        struct tracked *item)
{
    const struct op_chain *chain = tracker->sweep->chain;
    const struct box *whole = &chain->full_boxes[input->tensor];
    uint64_t all = chain->graph->tensors.at[input->tensor].bytes;
    uint64_t later = box_is_empty(&input->later) ? 0 : all;
    struct box ahead = input->now;
    box_include(&ahead, &input->later);
    item->bytes = all;
    if (chain->last_read_at[input->tensor] >= tracker->sweep->group.end) {
        later = all;
    } else if (snug_is_contiguous(chain, input->tensor, &input->now, whole) &&
               tracker->sweep->group.columns == 1) {
        item->bytes = snug_box_bytes(chain, input->tensor, &ahead);
        later = snug_box_bytes(chain, input->tensor, &input->later);
    }
    item->own.bytes = item->bytes;
    add_live(&item->own, (int64_t)(item->bytes + later), &tracker->live);
}

static void start_tracking(struct tracker *tracker, size_t count)
{
    struct sweep *sweep = tracker->sweep;
    const struct tiled_program *program = &sweep->program;
    for (uint32_t i = 0; i < count; i++)
        tracker->items[i] = (struct tracked){.alias_class = i};
    for (size_t i = 0; i < sweep->input_count; i++)
        start_input(tracker, &sweep->inputs[i], &tracker->items[i]);
    for (uint32_t k = 0; k < op_count(sweep); k++) {
        uint32_t held = tracker->before->held[k];
        if (held != SNUG_NONE) {
            struct tracked *item = item_of(tracker, held);
            item->own.bytes = item->bytes = piece_of(program, held)->bytes;
            add_live(&item->own, (int64_t)item->bytes, &tracker->live);
        }
        if (sweep->checkpoint.held[k] != SNUG_NONE)
            item_of(tracker, sweep->checkpoint.held[k])->outlives_tile = true;
    }
    for (size_t n = tracker->before->nodes; n < program->nodes.count; n++) {
        for (uint32_t i = 0; i < program->nodes.at[n].input_count; i++) {
            struct tracked *item =
                item_of(tracker, program->inputs.at[program->nodes.at[n].first_input + i]);
            if (item)
                item->last_use = n;
        }
    }
}

/* The bytes saved if the output overwrites or partly overlaps input `index`. An overwrite is
 * recorded in the node's `tied`. */
static uint64_t overlap_of(const struct tracker *tracker, struct tile_node *node, uint32_t index,
                           const struct tracked *input, struct tracked *output)
{
    const struct op_chain *chain = tracker->sweep->chain;
    const struct op *op = &chain->graph->ops.at[node->op];
    uint64_t saved = 0;
    if (node->kind == NODE_PAD)
        return chain->share == SNUG_SHARE_OVERLAP ? MIN(input->bytes, output->bytes) : 0;
    FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count) {
        struct reuse reuse =
            snug_reuse_of_tile(chain->graph, sharing, chain->share, input->bytes, output->bytes);
        if (sharing->input != op->inputs.at[index] ||
            (reuse.kind != REUSE_OVERWRITE && reuse.kind != REUSE_ALIAS))
            continue;
        bool takes_over_buffer = input->owns_buffer && input->bytes == output->bytes;
        if (sharing->kind == SNUG_SHARING_TRAIL) {
            saved = reuse.saving;
            /* A result is joined later, so it needs a buffer to itself. */
        } else if (!output->outlives_tile || takes_over_buffer) {
            node->tied = (uint16_t)(1U << index);
            output->owns_buffer = takes_over_buffer;
            return reuse.saving;
        }
    }
    return saved;
}

/* Whether the node's output can be a view of that input. */
static bool is_view(const struct sweep *sweep, const struct tile_node *node, uint32_t operand)
{
    const struct op_chain *chain = sweep->chain;
    const struct op *op = &chain->graph->ops.at[node->op];
    if (node->kind == NODE_SLICE)
        return snug_is_contiguous(chain, tensor_of(&sweep->program, operand),
                                  box_of(sweep, node->output), box_of(sweep, operand));
    return node->kind == NODE_PART && op->kind == KIND_RESHAPE && op->sharing_count &&
           snug_reuse_of(chain->graph, op->sharing, chain->share, 1).kind == REUSE_ALIAS;
}

/* Returns the bytes that the output shares with inputs that die here. */
static uint64_t choose_aliases(struct tracker *tracker, size_t now, struct tracked *output)
{
    struct sweep *sweep = tracker->sweep;
    struct tile_node *node = &sweep->program.nodes.at[now];
    uint32_t tensor = tensor_of(&sweep->program, node->output);
    const struct box *box = box_of(sweep, node->output);
    uint64_t saved = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t operand = sweep->program.inputs.at[node->first_input + i];
        struct tracked *input = item_of(tracker, operand);
        if (!input)
            continue;
        bool dies_here = input->last_use == now && !input->outlives_tile &&
                         input->alias_class >= sweep->input_count &&
                         class_of(tracker, input)->sum == input->bytes;
        if (!output->outlives_tile && is_view(sweep, node, operand)) {
            node->tied = 1;
            output->alias_class = input->alias_class;
            output->owns_buffer = node->kind == NODE_PART && dies_here && input->owns_buffer;
        } else if (node->kind == NODE_JOIN && dies_here && input->owns_buffer &&
                   snug_is_contiguous(sweep->chain, tensor, box_of(sweep, operand), box)) {
            node->tied |= (uint16_t)(1U << i);
            saved += input->bytes;
        } else if ((node->kind == NODE_PART || node->kind == NODE_PAD) && dies_here &&
                   !node->tied) {
            uint64_t overlap = overlap_of(tracker, node, i, input, output);
            saved = MAX(saved, overlap);
        }
    }
    return saved;
}

static uint64_t scratch_of(const struct sweep *sweep, const struct tile_node *node)
{
    const struct access_map *access_map = &sweep->chain->cost_model->access_maps[node->op];
    if (node->kind != NODE_PART)
        return 0;
    double elements = (double)box_elements(box_of(sweep, node->output));
    return access_map->part_scratch + (uint64_t)(access_map->scratch_per_element * elements);
}

static void track_node(struct tracker *tracker, size_t now)
{
    struct sweep *sweep = tracker->sweep;
    const struct tile_node *node = &sweep->program.nodes.at[now];
    uint64_t saved = 0;
    for (uint32_t piece = node->output; piece <= node->output + node->more_outputs; piece++) {
        struct tracked *output = item_of(tracker, piece);
        output->own.bytes = output->bytes = piece_of(&sweep->program, piece)->bytes;
        output->owns_buffer = true;
        saved += choose_aliases(tracker, now, output);
        add_live(class_of(tracker, output), (int64_t)output->bytes, &tracker->live);
    }
    sweep->checkpoint.cost.peak =
        MAX(sweep->checkpoint.cost.peak, tracker->live - saved + scratch_of(sweep, node));
    for (uint32_t i = 0; i < node->input_count; i++) {
        struct tracked *input = item_of(tracker, sweep->program.inputs.at[node->first_input + i]);
        if (input && input->last_use == now && !input->outlives_tile) {
            add_live(class_of(tracker, input), -(int64_t)input->bytes, &tracker->live);
            input->last_use = SIZE_MAX;
        }
    }
}

/* Side results are already counted in full, so their new tiles must not count again. */
static void keep_side_tiles(struct tracker *tracker)
{
    const struct sweep *sweep = tracker->sweep;
    for (size_t s = 0; s < sweep->side_count; s++) {
        uint32_t earlier = tracker->before->sides[s].tile_count;
        if (sweep->checkpoint.sides[s].tile_count == earlier)
            continue;
        uint32_t tile = sweep->sides[s].tiles[earlier];
        item_of(tracker, tile)->outlives_tile = true;
        tracker->live -= MIN(tracker->live, piece_of(&sweep->program, tile)->bytes);
    }
}

snug_status snug_measure_tile(struct sweep *sweep, const struct checkpoint *before)
{
    size_t count = first_piece(sweep) + sweep->program.pieces.count - before->pieces;
    uint32_t result = sweep->tiles[before->tile_count];
    RESERVE(sweep->pool, sweep->tracked, count);
    struct tracker tracker = {sweep, before, sweep->tracked.at,
                              sweep->resident_bytes + before->result_bytes};
    start_tracking(&tracker, count);
    item_of(&tracker, result)->outlives_tile = true;
    keep_side_tiles(&tracker);
    for (size_t now = before->nodes; now < sweep->program.nodes.count; now++)
        track_node(&tracker, now);
    sweep->checkpoint.result_bytes += piece_of(&sweep->program, result)->bytes;
    snug_add_node_costs(sweep, before);
    return SNUG_OK;
}
