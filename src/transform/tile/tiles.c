/* Adds one row tile to the program. A backward walk from the tile's rows finds what each operator
 * must compute, and a forward walk adds the nodes. */
#include "transform/tile/sweep.h"

/* What one tile needs of each operator's output. */
struct demand {
    struct box read[MAX_GROUP_OPS]; /* By later operators. */
    /* The part of that which is not cached, and must be computed. */
    struct box fresh[MAX_GROUP_OPS];
    struct box cached[MAX_GROUP_OPS];
    struct box side_rows[MAX_SIDE_RESULTS]; /* For each side result: its new rows. */
};

/* The part of `read` to compute. That is all of it, unless `cached` covers one of its ends. */
static struct box missing(const struct box *read, const struct box *cached)
{
    if (box_is_empty(read) || box_contains(cached, read))
        return NO_BOX;
    int axis = only_differing_axis(read, cached);
    struct box rest = *read;
    if (axis != NO_AXIS && read->low[axis] >= cached->low[axis])
        rest.low[axis] = cached->high[axis];
    else if (axis != NO_AXIS && read->high[axis] <= cached->high[axis])
        rest.high[axis] = cached->low[axis];
    return rest;
}

/* The axis along which the boxes adjoin to form one, or NO_AXIS. */
static int seam_of(const struct box *a, const struct box *b)
{
    int axis = only_differing_axis(a, b);
    return axis != NO_AXIS && (a->high[axis] == b->low[axis] || b->high[axis] == a->low[axis])
               ? axis
               : NO_AXIS;
}

/* Rows [from, to) of operator k's output, counted in the direction of the sweep. */
static struct box rows_of(const struct sweep *sweep, uint32_t k, int32_t from, int32_t to)
{
    struct box box = sweep->chain->full_boxes[member_of(sweep, k).op->outputs.at[0]];
    int axis = sweep->axes[k];
    int32_t extent = box.high[axis];
    to = MIN(to, extent);
    box.low[axis] = sweep->group.is_reversed ? extent - to : from;
    box.high[axis] = sweep->group.is_reversed ? extent - from : to;
    return from < to ? box : NO_BOX;
}

static struct box widened(const struct sweep *sweep, uint32_t k, struct box box)
{
    struct group_member it = member_of(sweep, k);
    if (!box_is_empty(&box))
        snug_widen(sweep->chain->graph, it.op, it.access_map, &box);
    return box;
}

/* Returns the side result's new rows: as many as this tile reads, or else enough to keep pace with
 * the main result. The last tile completes it. */
static struct box advance_side_result(struct sweep *sweep, size_t side, struct box read)
{
    uint32_t k = sweep->sides[side].writer;
    const struct box *full_boxes = sweep->chain->full_boxes;
    int axis = sweep->axes[k];
    int32_t extent = full_boxes[member_of(sweep, k).op->outputs.at[0]].high[axis];
    int32_t *done = &sweep->checkpoint.sides[side].done, from = *done;
    int64_t result_done = sweep->checkpoint.done,
            result_extent = full_boxes[sweep->result].high[sweep->group.axis];
    if (box_is_empty(&read) || result_done == result_extent)
        read = rows_of(sweep, k, from, (int32_t)(extent * result_done / result_extent));
    read = widened(sweep, k, read);
    if (!box_is_empty(&read))
        *done = MAX(from, sweep->group.is_reversed ? extent - read.low[axis] : read.high[axis]);
    return rows_of(sweep, k, from, *done);
}

/* Fills in `demand` from its `cached` boxes, and records what is read of the group's inputs. With
 * `is_later`, `wanted` covers all later tiles and the answer is an upper bound. */
static void walk_back(struct sweep *sweep, const struct box *wanted, bool is_later,
                      struct demand *demand)
{
    const struct op_chain *chain = sweep->chain;
    uint32_t count = op_count(sweep);
    size_t side = sweep->side_count;
    memset(demand->read, 0, count * sizeof *demand->read);
    demand->read[count - 1] = *wanted;
    for (uint32_t k = count; k-- > 0;) {
        const struct op *op = member_of(sweep, k).op;
        const struct access_map *access_map = member_of(sweep, k).access_map;
        if (side && sweep->sides[side - 1].writer == k) {
            side--;
            demand->side_rows[side] =
                is_later ? rows_of(sweep, k, sweep->checkpoint.sides[side].done, INT32_MAX)
                         : advance_side_result(sweep, side, demand->read[k]);
            box_include(&demand->read[k], &demand->side_rows[side]);
        }
        struct part_access part;
        demand->fresh[k] =
            is_decoded_once(sweep, k) ? NO_BOX : missing(&demand->read[k], &demand->cached[k]);
        if (box_is_empty(&demand->fresh[k]))
            continue;
        snug_widen(chain->graph, op, access_map, &demand->fresh[k]);
        snug_find_part_access(chain->full_boxes, op, access_map, &demand->fresh[k],
                              sweep->group.style | (is_later ? UPPER_BOUND : 0), &part);
        for (size_t i = 0; i < op->inputs.count; i++) {
            if (!is_value(chain->graph, op->inputs.at[i]))
                continue;
            uint32_t writer = writer_in_group(sweep, op->inputs.at[i]);
            if (writer < count) {
                box_include(&demand->read[writer], &part.reads[i]);
            } else {
                struct group_input *input = &sweep->inputs[group_input_of(sweep, op->inputs.at[i])];
                box_include(is_later ? &input->later : &input->now, &part.reads[i]);
            }
        }
    }
    sweep->ticks += count;
}

static snug_status add_piece(struct sweep *sweep, uint32_t tensor, struct box box, uint32_t *piece)
{
    struct tiled_program *program = &sweep->program;
    *piece = program->tensor_count + (uint32_t)program->pieces.count;
    PUSH(sweep->pool, program->pieces,
         (struct tile_piece){tensor, box, snug_box_bytes(sweep->chain, tensor, &box)});
    return SNUG_OK;
}

static snug_status add_node(struct sweep *sweep, struct tile_node node, const uint32_t *inputs)
{
    struct tiled_program *program = &sweep->program;
    node.first_input = (uint32_t)program->inputs.count;
    for (uint32_t i = 0; i < node.input_count; i++)
        PUSH(sweep->pool, program->inputs, inputs[i]);
    PUSH(sweep->pool, program->nodes, node);
    return SNUG_OK;
}

/* Replaces the operand by a slice of it, or by a padded copy. */
static snug_status slice_or_pad(struct sweep *sweep, enum node_kind kind, const struct box *box,
                                uint32_t *operand)
{
    uint32_t source = *operand, tensor = tensor_of(&sweep->program, source);
    if (boxes_equal(box_of(sweep, source), box))
        return SNUG_OK;
    TRY(add_piece(sweep, tensor, *box, operand));
    if (is_constant(sweep->chain->graph, tensor))
        return SNUG_OK;
    return add_node(sweep, (struct tile_node){.kind = kind, .input_count = 1, .output = *operand},
                    &source);
}

/* The parts are in rising order. `joined` is their tensor, or SNUG_NONE for a new piece. */
static snug_status join(struct sweep *sweep, const uint32_t *parts, uint32_t count, int axis,
                        uint32_t *joined)
{
    struct box box = *box_of(sweep, parts[0]);
    box_include(&box, box_of(sweep, parts[count - 1]));
    if (*joined == SNUG_NONE)
        TRY(add_piece(sweep, tensor_of(&sweep->program, parts[0]), box, joined));
    return add_node(sweep,
                    (struct tile_node){
                        .kind = NODE_JOIN, .input_count = count, .output = *joined, .axis = axis},
                    parts);
}

/* The piece that now holds `tensor`. An operator's outputs are consecutive pieces. */
static uint32_t window_of(const struct sweep *sweep, const uint32_t *windows, uint32_t tensor)
{
    uint32_t writer = writer_in_group(sweep, tensor), index = 0;
    while (member_of(sweep, writer).op->outputs.at[index] != tensor)
        index++;
    return (is_decoded_once(sweep, writer) ? sweep->weights : windows)[writer] + index;
}

static snug_status add_part(struct sweep *sweep, uint32_t k, const struct box *wanted,
                            const uint32_t *windows, uint32_t *written)
{
    const struct op_chain *chain = sweep->chain;
    uint32_t position = sweep->group.first + k, inputs[MAX_CUT_OPERANDS], other;
    const struct fold *fold = fold_at(chain, sweep->group.first, position);
    const struct op *op = member_of(sweep, k).op;
    struct part_access part;
    snug_find_part_access(chain->full_boxes, op, member_of(sweep, k).access_map, wanted,
                          sweep->group.style, &part);
    for (size_t i = 0; i < op->inputs.count; i++) {
        inputs[i] = op->inputs.at[i];
        if (inputs[i] == SNUG_NONE)
            continue;
        if (writer_in_group(sweep, inputs[i]) < k)
            inputs[i] = window_of(sweep, windows, inputs[i]);
        TRY(slice_or_pad(sweep, NODE_SLICE, &part.reads[i], &inputs[i]));
        if (i == 0)
            TRY(slice_or_pad(sweep, NODE_PAD, &part.padded, &inputs[i]));
    }
    TRY(add_piece(sweep, op->outputs.at[0], part.written, written));
    for (size_t i = 1; i < op->outputs.count; i++)
        TRY(add_piece(sweep, op->outputs.at[i], chain->full_boxes[op->outputs.at[i]], &other));
    TRY(add_node(sweep,
                 (struct tile_node){.kind = NODE_PART,
                                    .op = fold ? fold->source : chain->ops.at[position],
                                    .input_count = (uint32_t)op->inputs.count,
                                    .output = *written,
                                    .more_outputs = (uint32_t)op->outputs.count - 1,
                                    .drops_padding = part.drops_padding,
                                    .fold = fold},
                 inputs));
    return slice_or_pad(sweep, NODE_SLICE, wanted, written);
}

static snug_status copy_weights(struct sweep *sweep, uint32_t k)
{
    const struct box *full_boxes = sweep->chain->full_boxes;
    struct ids outputs = member_of(sweep, k).op->outputs;
    uint32_t decoded, copy, no_windows[MAX_GROUP_OPS] = {0};
    TRY(add_part(sweep, k, &full_boxes[outputs.at[0]], no_windows, &decoded));
    sweep->weights[k] = decoded + (uint32_t)outputs.count;
    for (uint32_t i = 0; i < outputs.count; i++) {
        TRY(add_piece(sweep, outputs.at[i], full_boxes[outputs.at[i]], &copy));
        TRY(add_node(sweep,
                     (struct tile_node){.kind = NODE_SLICE, .input_count = 1, .output = copy},
                     &(uint32_t){decoded + i}));
    }
    return SNUG_OK;
}

/* Decodes weights once, before the first tile, into copies that stay live throughout. */
snug_status snug_decode_weights(struct sweep *sweep)
{
    const struct checkpoint before = sweep->checkpoint;
    uint64_t kept = 0, *peak = &sweep->checkpoint.cost.peak;
    for (uint32_t k = 0; k < op_count(sweep); k++) {
        uint64_t bytes = 0;
        if (!is_decoded_once(sweep, k))
            continue;
        TRY(copy_weights(sweep, k));
        FOR_EACH (const uint32_t, output, member_of(sweep, k).op->outputs)
            bytes += sweep->chain->graph->tensors.at[*output].bytes;
        kept += bytes;
        *peak = MAX(*peak, sweep->chain->before[sweep->group.first] + kept + bytes);
    }
    sweep->resident_bytes += kept;
    snug_add_node_costs(sweep, &before);
    return SNUG_OK;
}

/* Computes operator k's new rows as `*fresh`, and joins them to its cached halo. The result is its
 * window, from which its readers take slices. Then caches the halo for the next tile. */
static snug_status move_window(struct sweep *sweep, const struct demand *now,
                               const struct demand *later, uint32_t k, uint32_t *windows,
                               uint32_t *fresh)
{
    uint32_t *held = &sweep->checkpoint.held[k];
    TRY(add_part(sweep, k, &now->fresh[k], windows, fresh));
    windows[k] = *fresh;
    int seam = seam_of(&now->cached[k], &now->fresh[k]);
    if (*held != SNUG_NONE && seam != NO_AXIS) {
        bool is_below = now->cached[k].low[seam] < now->fresh[k].low[seam];
        uint32_t parts[] = {is_below ? *held : *fresh, is_below ? *fresh : *held};
        windows[k] = SNUG_NONE;
        TRY(join(sweep, parts, 2, seam, &windows[k]));
    }
    struct box halo = box_common(&later->cached[k], &later->read[k]);
    *held = box_is_empty(&halo) ? SNUG_NONE : windows[k];
    return *held == SNUG_NONE ? SNUG_OK : slice_or_pad(sweep, NODE_SLICE, &halo, held);
}

static snug_status save_side_rows(struct sweep *sweep, size_t side, const struct box *rows,
                                  uint32_t fresh, uint32_t window)
{
    if (box_is_empty(rows))
        return SNUG_OK;
    uint32_t *tile = &sweep->sides[side].tiles[sweep->checkpoint.sides[side].tile_count++];
    *tile = box_contains(box_of(sweep, fresh), rows) ? fresh : window;
    return slice_or_pad(sweep, NODE_SLICE, rows, tile);
}

static snug_status walk_forward(struct sweep *sweep, const struct demand *now,
                                const struct demand *later, uint32_t *result)
{
    uint32_t windows[MAX_GROUP_OPS] = {0}, *held = sweep->checkpoint.held;
    size_t side = 0;
    for (uint32_t k = 0; k < op_count(sweep); k++) {
        uint32_t fresh = windows[k] = held[k];
        if (!box_is_empty(&now->fresh[k]))
            TRY(move_window(sweep, now, later, k, windows, &fresh));
        if (side < sweep->side_count && sweep->sides[side].writer == k) {
            TRY(save_side_rows(sweep, side, &now->side_rows[side], fresh, windows[k]));
            side++;
        }
    }
    *result = windows[op_count(sweep) - 1];
    for (uint32_t k = 0; k < op_count(sweep); k++)
        if (box_is_empty(&later->read[k]))
            held[k] = SNUG_NONE;
    return SNUG_OK;
}

static snug_status add_box(struct sweep *sweep, const struct box *tile, const struct box *rest,
                           uint32_t *result)
{
    struct demand now, later;
    uint32_t count = op_count(sweep);
    for (uint32_t k = 0; k < count; k++) {
        uint32_t held = sweep->checkpoint.held[k];
        now.cached[k] = held == SNUG_NONE ? NO_BOX : *box_of(sweep, held);
    }
    walk_back(sweep, tile, false, &now);
    for (uint32_t k = 0; k < count; k++) {
        later.cached[k] = sweep->keeps[k] ? now.fresh[k] : NO_BOX;
        if (box_is_empty(&now.fresh[k]) || seam_of(&now.cached[k], &now.fresh[k]) != NO_AXIS)
            box_include(&later.cached[k], &now.cached[k]);
    }
    walk_back(sweep, rest, true, &later);
    return walk_forward(sweep, &now, &later, result);
}

static snug_status add_columns(struct sweep *sweep, const struct box *rows, const struct box *rest,
                               uint32_t *result)
{
    uint32_t parts[MAX_COLUMNS] = {0}, count = 0;
    int axis = sweep->group.axis + 1;
    int64_t extent = rows->high[axis], columns = sweep->group.columns;
    struct box tile = *rows;
    for (tile.high[axis] = 0; tile.high[axis] < extent; count++) {
        tile.low[axis] = tile.high[axis];
        tile.high[axis] = (int32_t)MAX(extent * (count + 1) / columns, tile.low[axis] + 1);
        tile = widened(sweep, op_count(sweep) - 1, tile);
        TRY(add_box(sweep, &tile, rest, &parts[count]));
    }
    *result = count == 1 ? parts[0] : SNUG_NONE;
    return count > 1 ? join(sweep, parts, count, axis, result) : SNUG_OK;
}

snug_status snug_add_tile(struct sweep *sweep, int32_t rows)
{
    struct checkpoint *checkpoint = &sweep->checkpoint;
    uint32_t last = op_count(sweep) - 1;
    struct box tile =
        widened(sweep, last, rows_of(sweep, last, checkpoint->done, checkpoint->done + rows));
    checkpoint->done += box_extent(&tile, sweep->group.axis);
    struct box rest = rows_of(sweep, last, checkpoint->done, INT32_MAX);
    for (size_t i = 0; i < sweep->input_count; i++)
        sweep->inputs[i].now = sweep->inputs[i].later = NO_BOX;
    uint32_t *result = &sweep->tiles[checkpoint->tile_count++];
    return sweep->group.columns > 1 ? add_columns(sweep, &tile, &rest, result)
                                    : add_box(sweep, &tile, &rest, result);
}

/* A join has a limit on its inputs, so a long list is joined in stages. */
snug_status snug_join_tiles(struct sweep *sweep, const uint32_t *tiles, uint32_t count, int axis,
                            uint32_t tensor)
{
    uint32_t most = sweep->chain->cost_model->max_joined;
    uint32_t parts[MAX_TILES] = {0}, first = 0;
    for (uint32_t i = 0; i < count; i++)
        parts[i] = tiles[sweep->group.is_reversed ? count - 1 - i : i];
    for (; count - first > most; first += most - 1) {
        uint32_t joined = SNUG_NONE;
        TRY(join(sweep, &parts[first], most, axis, &joined));
        parts[first + most - 1] = joined;
    }
    return join(sweep, &parts[first], count - first, axis, &tensor);
}
