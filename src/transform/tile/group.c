/* Tiles one fusion group under a ceiling on live bytes. Each tile is as tall as fits, so later
 * tiles are taller if the input dies faster than the result grows. */
#include "transform/tile/sweep.h"

static bool is_read_after(const struct op_chain *chain, uint32_t tensor, uint32_t end)
{
    return chain->last_read_at[tensor] >= end;
}

size_t snug_count_side_results(const struct op_chain *chain, uint32_t first, uint32_t end)
{
    size_t count = 0;
    for (uint32_t position = first; position + 1 < end; position++)
        count += is_read_after(chain, op_at(chain, position)->outputs.at[0], end);
    return count;
}

/* Decoders may share one buffer, so one inside the group could overwrite earlier weights. */
static bool reads_earlier_weights(const struct op_chain *chain, uint32_t first, uint32_t end)
{
    for (uint32_t position = first; position < end; position++)
        FOR_EACH (const uint32_t, input, op_at(chain, position)->inputs)
            if (*input != SNUG_NONE && chain->written_at[*input] < first &&
                access_map_at(chain, chain->written_at[*input])->decodes)
                return true;
    return false;
}

bool snug_is_group(const struct op_chain *chain, uint32_t first, uint32_t end)
{
    bool decodes = false;
    for (uint32_t position = first; position < end; position++) {
        const struct access_map *access_map = access_map_at(chain, position);
        if (access_map->why_whole)
            return false;
        decodes |= access_map->decodes;
        FOR_EACH (const uint32_t, output, op_at(chain, position)->outputs)
            if ((position + 1 < end && chain->stays_whole[*output]) ||
                (access_map->decodes && is_read_after(chain, *output, end)))
                return false;
    }
    return end - first <= MAX_GROUP_OPS &&
           snug_count_side_results(chain, first, end) <= MAX_SIDE_RESULTS &&
           !(decodes && reads_earlier_weights(chain, first, end));
}

/* Back from the result, and then forward along the branches that do not lead to it. */
void snug_trace_axes(const struct op_chain *chain, const struct fusion_group *group, int *axes)
{
    uint32_t count = group->end - group->first;
    for (uint32_t k = 0; k < count; k++)
        axes[k] = k + 1 < count ? NO_AXIS : group->axis;
    for (uint32_t k = count; k-- > 0;) {
        struct group_member it = member_at(chain, group->first, group->first + k);
        for (size_t i = 0; axes[k] != NO_AXIS && i < it.op->inputs.count; i++) {
            uint32_t input = it.op->inputs.at[i];
            uint32_t writer = input == SNUG_NONE ? k : chain->written_at[input] - group->first;
            if (writer < k && axes[writer] == NO_AXIS)
                axes[writer] = it.access_map->axis_maps[i][axes[k]].axis;
        }
    }
    for (uint32_t k = 0; k < count; k++) {
        struct group_member it = member_at(chain, group->first, group->first + k);
        uint32_t image = it.access_map->image;
        uint32_t writer = chain->written_at[it.op->inputs.at[image]] - group->first;
        for (int axis = 0; axis < BOX_AXES && axes[k] == NO_AXIS && writer < k; axis++)
            if (axes[writer] != NO_AXIS &&
                it.access_map->axis_maps[image][axis].axis == axes[writer])
                axes[k] = axis;
    }
}

/* False unless each side result is cut along exactly one axis. They count in full from the first
 * tile on, since only one result can grow into the memory that the input frees. */
static bool list_side_results(struct sweep *sweep)
{
    const struct fusion_group *group = &sweep->group;
    sweep->side_count = 0;
    for (uint32_t position = group->first; position + 1 < group->end; position++) {
        uint32_t tensor = op_at(sweep->chain, position)->outputs.at[0];
        if (!is_read_after(sweep->chain, tensor, group->end))
            continue;
        if (sweep->axes[position - group->first] == NO_AXIS || group->columns > 1)
            return false;
        sweep->sides[sweep->side_count++].writer = position - group->first;
        sweep->resident_bytes += sweep->chain->graph->tensors.at[tensor].bytes;
    }
    return true;
}

static bool list_inputs(struct sweep *sweep)
{
    const struct op_chain *chain = sweep->chain;
    uint64_t bytes = 0;
    sweep->input_count = 0;
    for (uint32_t position = sweep->group.first; position < sweep->group.end; position++) {
        struct ids inputs = op_at(chain, position)->inputs;
        for (size_t i = 0; i < inputs.count; i++) {
            uint32_t t = inputs.at[i];
            if (!is_value(chain->graph, t) ||
                writer_in_group(sweep, t) < position - sweep->group.first ||
                group_input_of(sweep, t) < sweep->input_count)
                continue;
            if (sweep->input_count == MAX_GROUP_INPUTS)
                return false;
            sweep->inputs[sweep->input_count++].tensor = t;
            bytes += chain->graph->tensors.at[t].bytes;
        }
    }
    uint64_t before = chain->before[sweep->group.first];
    sweep->resident_bytes = before - MIN(before, bytes);
    return true;
}

static uint64_t row_bytes(const struct sweep *sweep, uint32_t position)
{
    uint32_t tensor = op_at(sweep->chain, position)->outputs.at[0];
    int axis = sweep->axes[position - sweep->group.first];
    return axis == NO_AXIS ? 0
                           : sweep->chain->graph->tensors.at[tensor].bytes /
                                 (uint64_t)sweep->chain->full_boxes[tensor].high[axis];
}

/* The cost starts negative, as the tiles replace the untiled operators. */
static void start_checkpoint(struct sweep *sweep)
{
    const struct fusion_group *group = &sweep->group;
    uint64_t widest = 0;
    sweep->checkpoint = (struct checkpoint){0};
    for (uint32_t position = group->first; position < group->end; position++)
        widest = MAX(widest, row_bytes(sweep, position));
    for (uint32_t position = group->first; position < group->end; position++) {
        sweep->checkpoint.held[position - group->first] = SNUG_NONE;
        sweep->keeps[position - group->first] =
            !access_map_at(sweep->chain, position)->decodes &&
            (group->halos == HALOS_KEPT ||
             (group->halos == HALOS_KEPT_IF_NARROW && 2 * row_bytes(sweep, position) <= widest));
        snug_subtract_untiled(sweep, position);
    }
    note_counts(sweep);
}

static snug_status try_tile(struct sweep *sweep, const struct checkpoint *before, int32_t rows)
{
    rewind_to(sweep, before);
    TRY(snug_add_tile(sweep, rows));
    return snug_measure_tile(sweep, before);
}

/* A folded convolution gains even if nothing is cut. */
static bool may_stay_uncut(const struct sweep *sweep)
{
    const struct fusion_group *group = &sweep->group;
    const struct fold *fold = fold_at(sweep->chain, group->first, group->end - 1);
    return fold && fold->has_new_windows && writer_in_group(sweep, fold->first_output) == 0 &&
           !sweep->side_count && group->columns == 1;
}

/* A galloping search. `*rows` comes in as a guess, and receives the height, or 0 if none fits. */
static snug_status add_tallest_tile(struct sweep *sweep, uint64_t ceiling, int32_t extent,
                                    int32_t *rows)
{
    const struct checkpoint before = sweep->checkpoint;
    int32_t good = 0, bad = extent - before.done + 1, step = 1, last = 0;
    for (int32_t next = MIN(*rows, bad - 1); good + 1 < bad; step *= step < extent ? 2 : 1) {
        TRY(try_tile(sweep, &before, last = next));
        bool is_cut = before.done || sweep->checkpoint.done < extent || may_stay_uncut(sweep);
        if (sweep->checkpoint.cost.peak <= ceiling && is_cut)
            good = last;
        else
            bad = last;
        int32_t middle = good + (bad - good) / 2;
        next = good == last ? MIN(good + step, middle) : MAX(bad - step, middle);
    }
    *rows = good;
    return good && good != last ? try_tile(sweep, &before, good) : SNUG_OK;
}

static snug_status join_result(struct sweep *sweep, uint32_t k, const uint32_t *tiles,
                               uint32_t count)
{
    const struct op_chain *chain = sweep->chain;
    struct tiled_program *program = &sweep->program;
    uint32_t tensor = member_of(sweep, k).op->outputs.at[0];
    uint64_t copied = 0;
    size_t first_join = program->nodes.count;
    bool are_views =
        snug_is_contiguous(chain, tensor, box_of(sweep, tiles[0]), &chain->full_boxes[tensor]);
    TRY(snug_join_tiles(sweep, tiles, count, sweep->axes[k], tensor));
    for (size_t n = first_join; n < program->nodes.count; n++)
        program->nodes.at[n].tied = are_views ? UINT16_MAX : 0;
    for (uint32_t i = 0; !are_views && i < count; i++)
        copied += piece_of(program, tiles[i])->bytes;
    sweep->checkpoint.cost.peak =
        MAX(sweep->checkpoint.cost.peak, chain->before[sweep->group.end] + copied);
    return SNUG_OK;
}

static snug_status finish(struct sweep *sweep)
{
    const struct checkpoint before = sweep->checkpoint;
    struct tiled_program *program = &sweep->program;
    if (before.tile_count == 1) { /* No join is needed: the last node writes the result itself. */
        program->nodes.at[program->nodes.count - 1].output = sweep->result;
        program->pieces.count--;
        note_counts(sweep);
        return SNUG_OK;
    }
    for (size_t s = 0; s < sweep->side_count; s++)
        TRY(join_result(sweep, sweep->sides[s].writer, sweep->sides[s].tiles,
                        before.sides[s].tile_count));
    TRY(join_result(sweep, op_count(sweep) - 1, sweep->tiles, before.tile_count));
    snug_add_node_costs(sweep, &before);
    return SNUG_OK;
}

snug_status snug_fit_group(struct sweep *sweep, const struct fusion_group *group, uint64_t ceiling,
                           uint32_t max_tiles, int64_t max_overhead)
{
    const struct checkpoint *checkpoint = &sweep->checkpoint;
    sweep->group = *group;
    sweep->result = op_at(sweep->chain, group->end - 1)->outputs.at[0];
    snug_trace_axes(sweep->chain, group, sweep->axes);
    start_checkpoint(sweep);
    const struct checkpoint start = *checkpoint;
    int32_t extent = sweep->chain->full_boxes[sweep->result].high[group->axis];
    int32_t rows = list_inputs(sweep) && list_side_results(sweep);
    if (rows && may_stay_uncut(sweep)) /* All rows may fit where half do not, which are copied. */
        rows = extent;
    if (rows && group->keeps_weights)
        TRY(snug_decode_weights(sweep));
    while (rows && checkpoint->done < extent && checkpoint->tile_count < max_tiles &&
           checkpoint->cost.overhead <= max_overhead)
        TRY(add_tallest_tile(sweep, ceiling, extent, &rows));
    bool is_made = rows && checkpoint->done == extent;
    if (is_made)
        TRY(finish(sweep));
    if (!is_made || checkpoint->cost.peak > ceiling || checkpoint->cost.overhead > max_overhead) {
        rewind_to(sweep, &start);
        sweep->checkpoint.cost.peak = SNUG_UNSET;
    }
    return SNUG_OK;
}
