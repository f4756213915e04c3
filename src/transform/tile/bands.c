/* One band: a walk back from its rows finds what each operator must write, and a walk forward adds
 * the nodes. */
#include "transform/tile/sweep.h"

/* For each operator of the group. */
struct demand {
    struct box read[MAX_GROUP_OPS];  /* Of its output. */
    struct box fresh[MAX_GROUP_OPS]; /* What is not at hand. */
    struct box at_hand[MAX_GROUP_OPS];
};

static uint32_t op_count(const struct sweep *sweep)
{
    return sweep->group.end - sweep->group.first;
}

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

/* `demand` has what is at hand, and receives the rest. Tells the group's inputs what is read. */
static void walk_back(struct sweep *sweep, const struct box *wanted, bool is_later,
                      struct demand *demand)
{
    const struct op_chain *chain = sweep->chain;
    uint32_t count = op_count(sweep);
    memset(demand->read, 0, count * sizeof *demand->read);
    demand->read[count - 1] = *wanted;
    for (uint32_t k = count; k-- > 0;) {
        const struct op *op = op_at(chain, sweep->group.first + k);
        const struct access_map *access_map = access_map_at(chain, sweep->group.first + k);
        struct tile_run run;
        demand->fresh[k] = missing(&demand->read[k], &demand->at_hand[k]);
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

static snug_status add_part(struct sweep *sweep, uint32_t k, const struct box *wanted,
                            const uint32_t *windows, uint32_t *written)
{
    const struct op_chain *chain = sweep->chain;
    uint32_t place = sweep->group.first + k, inputs[MAX_CUT_OPERANDS];
    const struct op *op = op_at(chain, place);
    struct tile_run run;
    snug_lay_out_run(chain->wholes, op, access_map_at(chain, place), wanted, sweep->group.style,
                     &run);
    for (size_t i = 0; i < op->inputs.count; i++) {
        inputs[i] = op->inputs.at[i];
        if (inputs[i] == SNUG_NONE)
            continue;
        if (writer_in_group(sweep, inputs[i]) < k)
            inputs[i] = windows[writer_in_group(sweep, inputs[i])];
        TRY(refit(sweep, NODE_SLICE, &run.reads[i], &inputs[i]));
        if (i == 0)
            TRY(refit(sweep, NODE_PAD, &run.padded, &inputs[i]));
    }
    TRY(add_piece(sweep, op->outputs.at[0], run.written, written));
    TRY(add_node(sweep,
                 (struct tile_node){.kind = NODE_PART,
                                    .op = chain->ops.at[place],
                                    .input_count = (uint32_t)op->inputs.count,
                                    .output = *written,
                                    .drops_padding = run.drops_padding},
                 inputs));
    return refit(sweep, NODE_SLICE, wanted, written);
}

/* An operator's window is what its readers take their slices from. */
static snug_status walk_forward(struct sweep *sweep, const struct demand *now,
                                const struct demand *later, uint32_t count, uint32_t *result)
{
    uint32_t windows[MAX_GROUP_OPS] = {0}, *held = sweep->checkpoint.held;
    for (uint32_t k = 0; k < count; k++) {
        windows[k] = held[k];
        if (box_is_empty(&now->fresh[k]))
            continue;
        TRY(add_part(sweep, k, &now->fresh[k], windows, &windows[k]));
        int seam = seam_of(&now->at_hand[k], &now->fresh[k]);
        if (held[k] != SNUG_NONE && seam != NO_AXIS) {
            bool is_below = now->at_hand[k].low[seam] < now->fresh[k].low[seam];
            uint32_t parts[] = {is_below ? held[k] : windows[k], is_below ? windows[k] : held[k]};
            windows[k] = SNUG_NONE;
            TRY(join(sweep, parts, 2, seam, &windows[k]));
        }
        struct box halo = box_common(&later->at_hand[k], &later->read[k]);
        held[k] = box_is_empty(&halo) ? SNUG_NONE : windows[k];
        if (held[k] != SNUG_NONE)
            TRY(refit(sweep, NODE_SLICE, &halo, &held[k]));
    }
    *result = windows[op_count(sweep) - 1];
    for (uint32_t k = 0; k < op_count(sweep); k++)
        if (box_is_empty(&later->read[k]))
            held[k] = SNUG_NONE;
    return SNUG_OK;
}

/* Between two counts of rows from where the sweep starts. */
static struct box rows_of(const struct sweep *sweep, int32_t from, int32_t to)
{
    struct box box = sweep->chain->wholes[sweep->result];
    int axis = sweep->group.axis;
    int32_t extent = box.high[axis];
    box.low[axis] = sweep->group.is_reversed ? extent - to : from;
    box.high[axis] = sweep->group.is_reversed ? extent - from : to;
    return from < to ? box : NO_BOX;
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
    return walk_forward(sweep, &now, &later, count, result);
}

static struct box widened(const struct sweep *sweep, struct box box)
{
    const struct op_chain *chain = sweep->chain;
    uint32_t last = sweep->group.end - 1;
    snug_widen(chain->graph, op_at(chain, last), access_map_at(chain, last), &box);
    return box;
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
        tile = widened(sweep, tile);
        TRY(add_tile(sweep, &tile, rest, &tiles[count]));
    }
    *result = count == 1 ? tiles[0] : SNUG_NONE;
    return count > 1 ? join(sweep, tiles, count, axis, result) : SNUG_OK;
}

snug_status snug_add_band(struct sweep *sweep, int32_t rows)
{
    struct checkpoint *checkpoint = &sweep->checkpoint;
    int axis = sweep->group.axis;
    struct box band = widened(sweep, rows_of(sweep, checkpoint->done, checkpoint->done + rows));
    checkpoint->done += box_extent(&band, axis);
    struct box rest =
        rows_of(sweep, checkpoint->done, sweep->chain->wholes[sweep->result].high[axis]);
    for (size_t i = 0; i < sweep->input_count; i++)
        sweep->inputs[i].now = sweep->inputs[i].later = NO_BOX;
    uint32_t *result = &sweep->bands[checkpoint->band_count++];
    return sweep->group.columns > 1 ? add_columns(sweep, &band, &rest, result)
                                    : add_tile(sweep, &band, &rest, result);
}

/* A join takes only so many parts, so the first ones are joined first. */
snug_status snug_join_bands(struct sweep *sweep)
{
    uint32_t count = sweep->checkpoint.band_count, most = sweep->chain->cost_model->most_joined;
    uint32_t parts[MAX_BANDS] = {0}, first = 0;
    for (uint32_t i = 0; i < count; i++)
        parts[i] = sweep->bands[sweep->group.is_reversed ? count - 1 - i : i];
    for (; count - first > most; first += most - 1) {
        uint32_t joined = SNUG_NONE;
        TRY(join(sweep, &parts[first], most, sweep->group.axis, &joined));
        parts[first + most - 1] = joined;
    }
    return join(sweep, &parts[first], count - first, sweep->group.axis, &sweep->result);
}
