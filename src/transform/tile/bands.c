/* One band: a walk back from its rows finds what each operator must write, and a walk forward adds
 * the nodes. */
#include "transform/tile/sweep.h"

/* For each operator of the group. */
struct demand {
    struct box read[MAX_GROUP_OPS];  /* Of its output. */
    struct box fresh[MAX_GROUP_OPS]; /* What is not at hand. */
    struct box at_hand[MAX_GROUP_OPS];
    struct box set_aside[MAX_SIDE_RESULTS]; /* For each side result: its new rows. */
};

/* If the rest does not adjoin what is at hand, all of it is written again. */
static struct box missing(const struct box *read, const struct box *at_hand)
{
    if (box_is_empty(read) || box_contains(at_hand, read))
        return NO_BOX;
    int axis = only_differing_axis(read, at_hand);
    struct box rest = *read;
    if (axis != NO_AXIS && read->low[axis] >= at_hand->low[axis])
        rest.low[axis] = at_hand->high[axis];
    else if (axis != NO_AXIS && read->high[axis] <= at_hand->high[axis])
        rest.high[axis] = at_hand->low[axis];
    return rest;
}

/* The axis along which two boxes make one, or NO_AXIS. */
static int seam_of(const struct box *a, const struct box *b)
{
    int axis = only_differing_axis(a, b);
    return axis != NO_AXIS && (a->high[axis] == b->low[axis] || b->high[axis] == a->low[axis])
               ? axis
               : NO_AXIS;
}

/* Between two counts of rows of an operator's output, from where the sweep starts. */
static struct box rows_of(const struct sweep *sweep, uint32_t k, int32_t from, int32_t to)
{
    struct box box = sweep->chain->wholes[member_of(sweep, k).op->outputs.at[0]];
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

/* A side result gets as far as the band reads it. If the band does not, it keeps pace with the
 * result. The last band completes it. */
static struct box advance_side_result(struct sweep *sweep, size_t side, struct box read)
{
    uint32_t k = sweep->sides[side].writer;
    const struct box *wholes = sweep->chain->wholes;
    int axis = sweep->axes[k];
    int32_t extent = wholes[member_of(sweep, k).op->outputs.at[0]].high[axis];
    int32_t *done = &sweep->checkpoint.sides[side].done, from = *done;
    int64_t result_done = sweep->checkpoint.done,
            result_extent = wholes[sweep->result].high[sweep->group.axis];
    if (box_is_empty(&read) || result_done == result_extent)
        read = rows_of(sweep, k, from, (int32_t)(extent * result_done / result_extent));
    read = widened(sweep, k, read);
    if (!box_is_empty(&read))
        *done = MAX(from, sweep->group.is_reversed ? extent - read.low[axis] : read.high[axis]);
    return rows_of(sweep, k, from, *done);
}

/* `demand` has what is at hand, and receives the rest. Tells the group's inputs what is read. */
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
            demand->set_aside[side] =
                is_later ? rows_of(sweep, k, sweep->checkpoint.sides[side].done, INT32_MAX)
                         : advance_side_result(sweep, side, demand->read[k]);
            box_include(&demand->read[k], &demand->set_aside[side]);
        }
        struct tile_run run;
        demand->fresh[k] =
            is_decoded_once(sweep, k) ? NO_BOX : missing(&demand->read[k], &demand->at_hand[k]);
        if (box_is_empty(&demand->fresh[k]))
            continue;
        snug_widen(chain->graph, op, access_map, &demand->fresh[k]);
        snug_lay_out_run(chain->wholes, op, access_map, &demand->fresh[k],
                         sweep->group.style | (is_later ? UPPER_BOUND : 0), &run);
        for (size_t i = 0; i < op->inputs.count; i++) {
            if (!is_value(chain->graph, op->inputs.at[i]))
                continue;
            uint32_t writer = writer_in_group(sweep, op->inputs.at[i]);
            if (writer < count) {
                box_include(&demand->read[writer], &run.reads[i]);
            } else {
                struct group_input *input = &sweep->inputs[group_input_of(sweep, op->inputs.at[i])];
                box_include(is_later ? &input->later : &input->now, &run.reads[i]);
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
static snug_status refit(struct sweep *sweep, enum node_kind kind, const struct box *box,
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

/* The pieces of an operator with several outputs are in a row, and its window is the first. */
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
    uint32_t place = sweep->group.first + k, inputs[MAX_CUT_OPERANDS], other;
    const struct fold *fold = fold_at(chain, sweep->group.first, place);
    const struct op *op = member_of(sweep, k).op;
    struct tile_run run;
    snug_lay_out_run(chain->wholes, op, member_of(sweep, k).access_map, wanted, sweep->group.style,
                     &run);
    for (size_t i = 0; i < op->inputs.count; i++) {
        inputs[i] = op->inputs.at[i];
        if (inputs[i] == SNUG_NONE)
            continue;
        if (writer_in_group(sweep, inputs[i]) < k)
            inputs[i] = window_of(sweep, windows, inputs[i]);
        TRY(refit(sweep, NODE_SLICE, &run.reads[i], &inputs[i]));
        if (i == 0)
            TRY(refit(sweep, NODE_PAD, &run.padded, &inputs[i]));
    }
    TRY(add_piece(sweep, op->outputs.at[0], run.written, written));
    for (size_t i = 1; i < op->outputs.count; i++)
        TRY(add_piece(sweep, op->outputs.at[i], chain->wholes[op->outputs.at[i]], &other));
    TRY(add_node(sweep,
                 (struct tile_node){.kind = NODE_PART,
                                    .op = fold ? fold->source : chain->ops.at[place],
                                    .input_count = (uint32_t)op->inputs.count,
                                    .output = *written,
                                    .more_outputs = (uint32_t)op->outputs.count - 1,
                                    .drops_padding = run.drops_padding,
                                    .fold = fold},
                 inputs));
    return refit(sweep, NODE_SLICE, wanted, written);
}

static snug_status copy_weights(struct sweep *sweep, uint32_t k)
{
    const struct box *wholes = sweep->chain->wholes;
    struct ids outputs = member_of(sweep, k).op->outputs;
    uint32_t decoded, copy, no_windows[MAX_GROUP_OPS] = {0};
    TRY(add_part(sweep, k, &wholes[outputs.at[0]], no_windows, &decoded));
    sweep->weights[k] = decoded + (uint32_t)outputs.count;
    for (uint32_t i = 0; i < outputs.count; i++) {
        TRY(add_piece(sweep, outputs.at[i], wholes[outputs.at[i]], &copy));
        TRY(add_node(sweep,
                     (struct tile_node){.kind = NODE_SLICE, .input_count = 1, .output = copy},
                     &(uint32_t){decoded + i}));
    }
    return SNUG_OK;
}

/* The copies are made before the first band, and are live throughout. */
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
    sweep->bystanders += kept;
    snug_charge_nodes(sweep, &before);
    return SNUG_OK;
}

/* An operator's window is what its readers take their slices from. `*fresh` is the part of it that
 * is new. */
static snug_status move_window(struct sweep *sweep, const struct demand *now,
                               const struct demand *later, uint32_t k, uint32_t *windows,
                               uint32_t *fresh)
{
    uint32_t *held = &sweep->checkpoint.held[k];
    TRY(add_part(sweep, k, &now->fresh[k], windows, fresh));
    windows[k] = *fresh;
    int seam = seam_of(&now->at_hand[k], &now->fresh[k]);
    if (*held != SNUG_NONE && seam != NO_AXIS) {
        bool is_below = now->at_hand[k].low[seam] < now->fresh[k].low[seam];
        uint32_t parts[] = {is_below ? *held : *fresh, is_below ? *fresh : *held};
        windows[k] = SNUG_NONE;
        TRY(join(sweep, parts, 2, seam, &windows[k]));
    }
    struct box halo = box_common(&later->at_hand[k], &later->read[k]);
    *held = box_is_empty(&halo) ? SNUG_NONE : windows[k];
    return *held == SNUG_NONE ? SNUG_OK : refit(sweep, NODE_SLICE, &halo, held);
}

static snug_status set_aside(struct sweep *sweep, size_t side, const struct box *rows,
                             uint32_t fresh, uint32_t window)
{
    if (box_is_empty(rows))
        return SNUG_OK;
    uint32_t *band = &sweep->sides[side].bands[sweep->checkpoint.sides[side].band_count++];
    *band = box_contains(box_of(sweep, fresh), rows) ? fresh : window;
    return refit(sweep, NODE_SLICE, rows, band);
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
            TRY(set_aside(sweep, side, &now->set_aside[side], fresh, windows[k]));
            side++;
        }
    }
    *result = windows[op_count(sweep) - 1];
    for (uint32_t k = 0; k < op_count(sweep); k++)
        if (box_is_empty(&later->read[k]))
            held[k] = SNUG_NONE;
    return SNUG_OK;
}

static snug_status add_tile(struct sweep *sweep, const struct box *tile, const struct box *rest,
                            uint32_t *result)
{
    struct demand now, later;
    uint32_t count = op_count(sweep);
    for (uint32_t k = 0; k < count; k++) {
        uint32_t held = sweep->checkpoint.held[k];
        now.at_hand[k] = held == SNUG_NONE ? NO_BOX : *box_of(sweep, held);
    }
    walk_back(sweep, tile, false, &now);
    for (uint32_t k = 0; k < count; k++) {
        later.at_hand[k] = sweep->keeps[k] ? now.fresh[k] : NO_BOX;
        if (box_is_empty(&now.fresh[k]) || seam_of(&now.at_hand[k], &now.fresh[k]) != NO_AXIS)
            box_include(&later.at_hand[k], &now.at_hand[k]);
    }
    walk_back(sweep, rest, true, &later);
    return walk_forward(sweep, &now, &later, result);
}

static snug_status add_columns(struct sweep *sweep, const struct box *band, const struct box *rest,
                               uint32_t *result)
{
    uint32_t tiles[MAX_COLUMNS] = {0}, count = 0;
    int axis = sweep->group.axis + 1;
    int64_t extent = band->high[axis], columns = sweep->group.columns;
    struct box tile = *band;
    for (tile.high[axis] = 0; tile.high[axis] < extent; count++) {
        tile.low[axis] = tile.high[axis];
        tile.high[axis] = (int32_t)MAX(extent * (count + 1) / columns, tile.low[axis] + 1);
        tile = widened(sweep, op_count(sweep) - 1, tile);
        TRY(add_tile(sweep, &tile, rest, &tiles[count]));
    }
    *result = count == 1 ? tiles[0] : SNUG_NONE;
    return count > 1 ? join(sweep, tiles, count, axis, result) : SNUG_OK;
}

snug_status snug_add_band(struct sweep *sweep, int32_t rows)
{
    struct checkpoint *checkpoint = &sweep->checkpoint;
    uint32_t last = op_count(sweep) - 1;
    struct box band =
        widened(sweep, last, rows_of(sweep, last, checkpoint->done, checkpoint->done + rows));
    checkpoint->done += box_extent(&band, sweep->group.axis);
    struct box rest = rows_of(sweep, last, checkpoint->done, INT32_MAX);
    for (size_t i = 0; i < sweep->input_count; i++)
        sweep->inputs[i].now = sweep->inputs[i].later = NO_BOX;
    uint32_t *result = &sweep->bands[checkpoint->band_count++];
    return sweep->group.columns > 1 ? add_columns(sweep, &band, &rest, result)
                                    : add_tile(sweep, &band, &rest, result);
}

/* A join takes only so many parts, so the first ones are joined first. */
snug_status snug_join_bands(struct sweep *sweep, const uint32_t *bands, uint32_t count, int axis,
                            uint32_t tensor)
{
    uint32_t most = sweep->chain->cost_model->most_joined;
    uint32_t parts[MAX_BANDS] = {0}, first = 0;
    for (uint32_t i = 0; i < count; i++)
        parts[i] = bands[sweep->group.is_reversed ? count - 1 - i : i];
    for (; count - first > most; first += most - 1) {
        uint32_t joined = SNUG_NONE;
        TRY(join(sweep, &parts[first], most, axis, &joined));
        parts[first + most - 1] = joined;
    }
    return join(sweep, &parts[first], count - first, axis, &tensor);
}
