/* Cuts one group under a ceiling. Each band is as tall as fits, so bands grow where the input dies
 * faster than the result is made. */
#include "transform/tile/sweep.h"

bool snug_is_group(const struct op_chain *chain, uint32_t first, uint32_t end)
{
    for (uint32_t place = first; place < end; place++) {
        if (access_map_at(chain, place)->why_whole)
            return false;
        uint32_t output = op_at(chain, place)->outputs.at[0];
        if (place + 1 < end && (chain->last_read_at[output] >= end || chain->stays_whole[output]))
            return false;
    }
    return end - first <= MAX_GROUP_OPS;
}

static bool list_inputs(struct sweep *sweep)
{
    const struct op_chain *chain = sweep->chain;
    uint64_t bytes = 0;
    sweep->input_count = 0;
    for (uint32_t place = sweep->group.first; place < sweep->group.end; place++) {
        struct ids inputs = op_at(chain, place)->inputs;
        for (size_t i = 0; i < inputs.count; i++) {
            uint32_t t = inputs.at[i];
            if (!is_value(chain->graph, t) ||
                writer_in_group(sweep, t) < place - sweep->group.first ||
                group_input_of(sweep, t) < sweep->input_count)
                continue;
            if (sweep->input_count == MAX_GROUP_INPUTS)
                return false;
            sweep->inputs[sweep->input_count++].tensor = t;
            bytes += chain->graph->tensors.at[t].bytes;
        }
    }
    uint64_t before = chain->before[sweep->group.first];
    sweep->bystanders = before - MIN(before, bytes);
    return true;
}

static uint64_t row_bytes(const struct sweep *sweep, uint32_t place)
{
    uint32_t tensor = op_at(sweep->chain, place)->outputs.at[0];
    return sweep->chain->graph->tensors.at[tensor].bytes /
           (uint64_t)sweep->chain->wholes[tensor].high[sweep->group.axis];
}

/* The cost starts with a credit for the whole operators. */
static void start_checkpoint(struct sweep *sweep)
{
    const struct fusion_group *group = &sweep->group;
    uint64_t widest = 0;
    sweep->checkpoint = (struct checkpoint){0};
    for (uint32_t place = group->first; place < group->end; place++)
        widest = MAX(widest, row_bytes(sweep, place));
    for (uint32_t place = group->first; place < group->end; place++) {
        sweep->checkpoint.held[place - group->first] = SNUG_NONE;
        sweep->keeps[place - group->first] =
            group->halos == HALOS_KEPT ||
            (group->halos == HALOS_KEPT_IF_NARROW && 2 * row_bytes(sweep, place) <= widest);
        snug_credit_whole(sweep, place);
    }
    note_counts(sweep);
}

static snug_status try_band(struct sweep *sweep, const struct checkpoint *before, int32_t rows)
{
    rewind_to(sweep, before);
    TRY(snug_add_band(sweep, rows));
    return snug_measure_band(sweep, before);
}

/* `*rows` is a guess, and becomes the answer: 0 if no band fits. */
static snug_status add_tallest_band(struct sweep *sweep, uint64_t ceiling, int32_t extent,
                                    int32_t *rows)
{
    const struct checkpoint before = sweep->checkpoint;
    int32_t good = 0, bad = extent - before.done + 1, step = 1, last = 0;
    for (int32_t next = MIN(*rows, bad - 1); good + 1 < bad; step *= step < extent ? 2 : 1) {
        TRY(try_band(sweep, &before, last = next));
        bool is_cut = before.done || sweep->checkpoint.done < extent;
        *(sweep->checkpoint.cost.peak <= ceiling && is_cut ? &good : &bad) = last;
        int32_t middle = good + (bad - good) / 2;
        next = good == last ? MIN(good + step, middle) : MAX(bad - step, middle);
    }
    *rows = good;
    return good && good != last ? try_band(sweep, &before, good) : SNUG_OK;
}

static snug_status finish(struct sweep *sweep)
{
    const struct op_chain *chain = sweep->chain;
    const struct checkpoint before = sweep->checkpoint;
    bool are_views = snug_is_contiguous(chain, sweep->result, box_of(sweep, sweep->bands[0]),
                                        &chain->wholes[sweep->result]);
    TRY(snug_join_bands(sweep));
    for (size_t n = before.nodes; n < sweep->program.nodes.count; n++)
        sweep->program.nodes.at[n].tied = are_views ? UINT16_MAX : 0;
    snug_charge_nodes(sweep, &before);
    sweep->checkpoint.cost.peak = MAX(before.cost.peak, chain->before[sweep->group.end] +
                                                            (are_views ? 0 : before.result_bytes));
    return SNUG_OK;
}

snug_status snug_fit_group(struct sweep *sweep, const struct fusion_group *group, uint64_t ceiling,
                           uint32_t most_bands, int64_t most_overhead)
{
    const struct checkpoint *checkpoint = &sweep->checkpoint;
    sweep->group = *group;
    sweep->result = op_at(sweep->chain, group->end - 1)->outputs.at[0];
    start_checkpoint(sweep);
    const struct checkpoint start = *checkpoint;
    int32_t extent = sweep->chain->wholes[sweep->result].high[group->axis];
    int32_t rows = list_inputs(sweep);
    while (rows && checkpoint->done < extent && checkpoint->band_count < most_bands &&
           checkpoint->cost.overhead <= most_overhead)
        TRY(add_tallest_band(sweep, ceiling, extent, &rows));
    bool is_made = rows && checkpoint->done == extent;
    if (is_made)
        TRY(finish(sweep));
    if (!is_made || checkpoint->cost.peak > ceiling || checkpoint->cost.overhead > most_overhead) {
        rewind_to(sweep, &start);
        sweep->checkpoint.cost.peak = SNUG_UNSET;
    }
    return SNUG_OK;
}
