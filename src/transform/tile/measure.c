/* Follows the live bytes through one band, and chooses what it aliases. Aliasing halos too would
 * fix the relative offsets of all bands, which packs badly. */
#include "analysis/inplace.h"
#include "transform/tile/sweep.h"

/* A buffer and its views take their sum, or the buffer's size if that is less. */
struct held_bytes {
    uint64_t bytes, sum;
};

static void hold(struct held_bytes *alias_class, int64_t change, uint64_t *live)
{
    *live -= MIN(alias_class->bytes, alias_class->sum);
    alias_class->sum += (uint64_t)change;
    *live += MIN(alias_class->bytes, alias_class->sum);
}

/* An input of the group, a halo from an earlier band, or a piece of this one. */
struct measured {
    struct held_bytes own;
    uint32_t alias_class;
    size_t last_use;
    uint64_t bytes;
    bool is_alone; /* Nothing lies round it, so it can become a part of a join. */
    bool lasts;
};

struct meter {
    struct sweep *sweep;
    const struct checkpoint *before;
    struct measured *items;
    uint64_t live;
};

static uint32_t first_piece(const struct sweep *sweep)
{
    return (uint32_t)sweep->input_count + op_count(sweep);
}

/* NULL for a constant, and for decoded weights that are kept. */
static struct measured *item_of(const struct meter *meter, uint32_t operand)
{
    const struct sweep *sweep = meter->sweep;
    const struct tiled_program *program = &sweep->program;
    uint32_t tensor = tensor_of(program, operand);
    if (!is_value(sweep->chain->graph, tensor) ||
        is_decoded_once(sweep, writer_in_group(sweep, tensor)))
        return NULL;
    if (!is_piece(program, operand))
        return &meter->items[group_input_of(sweep, tensor)];
    size_t piece = operand - program->tensor_count;
    return &meter->items[piece < meter->before->pieces
                             ? sweep->input_count + writer_in_group(sweep, tensor)
                             : first_piece(sweep) + piece - meter->before->pieces];
}

static struct held_bytes *class_of(const struct meter *meter, const struct measured *item)
{
    return &meter->items[item->alias_class].own;
}

/* Slices that are views are all taken before the first band, so rows die as they are used up. */
static void start_input(struct meter *meter, const struct group_input *input, struct measured *item)
{
    const struct op_chain *chain = meter->sweep->chain;
    const struct box *whole = &chain->wholes[input->tensor];
    uint64_t all = chain->graph->tensors.at[input->tensor].bytes;
    uint64_t later = box_is_empty(&input->later) ? 0 : all;
    struct box ahead = input->now;
    box_include(&ahead, &input->later);
    item->bytes = all;
    if (chain->last_read_at[input->tensor] >= meter->sweep->group.end) {
        later = all;
    } else if (snug_is_contiguous(chain, input->tensor, &input->now, whole) &&
               meter->sweep->group.columns == 1) {
        item->bytes = snug_box_bytes(chain, input->tensor, &ahead);
        later = snug_box_bytes(chain, input->tensor, &input->later);
    }
    item->own.bytes = item->bytes;
    hold(&item->own, (int64_t)(item->bytes + later), &meter->live);
}

static void start(struct meter *meter, size_t count)
{
    struct sweep *sweep = meter->sweep;
    const struct tiled_program *program = &sweep->program;
    for (uint32_t i = 0; i < count; i++)
        meter->items[i] = (struct measured){.alias_class = i};
    for (size_t i = 0; i < sweep->input_count; i++)
        start_input(meter, &sweep->inputs[i], &meter->items[i]);
    for (uint32_t k = 0; k < op_count(sweep); k++) {
        uint32_t held = meter->before->held[k];
        if (held != SNUG_NONE) {
            struct measured *item = item_of(meter, held);
            item->own.bytes = item->bytes = piece_of(program, held)->bytes;
            hold(&item->own, (int64_t)item->bytes, &meter->live);
        }
        if (sweep->checkpoint.held[k] != SNUG_NONE)
            item_of(meter, sweep->checkpoint.held[k])->lasts = true;
    }
    for (size_t n = meter->before->nodes; n < program->nodes.count; n++) {
        for (uint32_t i = 0; i < program->nodes.at[n].input_count; i++) {
            struct measured *item =
                item_of(meter, program->inputs.at[program->nodes.at[n].first_input + i]);
            if (item)
                item->last_use = n;
        }
    }
}

/* What a run saves by lying on its input, for which it may have to be tied to it. */
static uint64_t overlap_of(const struct meter *meter, struct tile_node *node, uint32_t index,
                           const struct measured *input, struct measured *output)
{
    const struct op_chain *chain = meter->sweep->chain;
    const struct op *op = &chain->graph->ops.at[node->op];
    uint64_t saved = 0;
    if (node->kind == NODE_PAD)
        return chain->share == SNUG_SHARE_OVERLAP ? MIN(input->bytes, output->bytes) : 0;
    FOR_EACH_OF (const snug_sharing, way, op->sharing, op->sharing_count) {
        struct reuse reuse =
            snug_reuse_of_tile(chain->graph, way, chain->share, input->bytes, output->bytes);
        if (way->input != op->inputs.at[index] ||
            (reuse.kind != REUSE_OVERWRITE && reuse.kind != REUSE_ALIAS))
            continue;
        bool is_whole_swap = input->is_alone && input->bytes == output->bytes;
        if (way->kind == SNUG_SHARING_TRAIL) {
            saved = reuse.saving;
        } else if (!output->lasts || is_whole_swap) { /* A result is tied to its own bytes only. */
            node->tied = (uint16_t)(1U << index);
            output->is_alone = is_whole_swap;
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

/* Returns the bytes that the output and the inputs have in common. */
static uint64_t tie(struct meter *meter, size_t now, struct measured *output)
{
    struct sweep *sweep = meter->sweep;
    struct tile_node *node = &sweep->program.nodes.at[now];
    uint32_t tensor = tensor_of(&sweep->program, node->output);
    const struct box *box = box_of(sweep, node->output);
    uint64_t saved = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t operand = sweep->program.inputs.at[node->first_input + i];
        struct measured *input = item_of(meter, operand);
        if (!input)
            continue;
        bool is_spent = input->last_use == now && !input->lasts &&
                        input->alias_class >= sweep->input_count &&
                        class_of(meter, input)->sum == input->bytes;
        if (!output->lasts && is_view(sweep, node, operand)) {
            node->tied = 1;
            output->alias_class = input->alias_class;
            output->is_alone = node->kind == NODE_PART && is_spent && input->is_alone;
        } else if (node->kind == NODE_JOIN && is_spent && input->is_alone &&
                   snug_is_contiguous(sweep->chain, tensor, box_of(sweep, operand), box)) {
            node->tied |= (uint16_t)(1U << i);
            saved += input->bytes;
        } else if ((node->kind == NODE_PART || node->kind == NODE_PAD) && is_spent && !node->tied) {
            uint64_t overlap = overlap_of(meter, node, i, input, output);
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

static void step(struct meter *meter, size_t now)
{
    struct sweep *sweep = meter->sweep;
    const struct tile_node *node = &sweep->program.nodes.at[now];
    uint64_t saved = 0;
    for (uint32_t piece = node->output; piece <= node->output + node->more_outputs; piece++) {
        struct measured *output = item_of(meter, piece);
        output->own.bytes = output->bytes = piece_of(&sweep->program, piece)->bytes;
        output->is_alone = true;
        saved += tie(meter, now, output);
        hold(class_of(meter, output), (int64_t)output->bytes, &meter->live);
    }
    sweep->checkpoint.cost.peak =
        MAX(sweep->checkpoint.cost.peak, meter->live - saved + scratch_of(sweep, node));
    for (uint32_t i = 0; i < node->input_count; i++) {
        struct measured *input = item_of(meter, sweep->program.inputs.at[node->first_input + i]);
        if (input && input->last_use == now && !input->lasts) {
            hold(class_of(meter, input), -(int64_t)input->bytes, &meter->live);
            input->last_use = SIZE_MAX;
        }
    }
}

/* The room for a side result's bands is counted already. */
static void keep_side_bands(struct meter *meter)
{
    const struct sweep *sweep = meter->sweep;
    for (size_t s = 0; s < sweep->side_count; s++) {
        uint32_t earlier = meter->before->sides[s].band_count;
        if (sweep->checkpoint.sides[s].band_count == earlier)
            continue;
        uint32_t band = sweep->sides[s].bands[earlier];
        item_of(meter, band)->lasts = true;
        meter->live -= MIN(meter->live, piece_of(&sweep->program, band)->bytes);
    }
}

snug_status snug_measure_band(struct sweep *sweep, const struct checkpoint *before)
{
    size_t count = first_piece(sweep) + sweep->program.pieces.count - before->pieces;
    uint32_t result = sweep->bands[before->band_count];
    RESERVE(sweep->pool, sweep->measured, count);
    struct meter meter = {sweep, before, sweep->measured.at,
                          sweep->bystanders + before->result_bytes};
    start(&meter, count);
    item_of(&meter, result)->lasts = true;
    keep_side_bands(&meter);
    for (size_t now = before->nodes; now < sweep->program.nodes.count; now++)
        step(&meter, now);
    sweep->checkpoint.result_bytes += piece_of(&sweep->program, result)->bytes;
    snug_charge_nodes(sweep, before);
    return SNUG_OK;
}
