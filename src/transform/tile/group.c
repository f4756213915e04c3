/* Cuts one stage under a ceiling. Each band is as tall as fits, so bands grow where the input dies
 * faster than the result is made. */
#include "transform/tile/sweep.h"

bool snug_is_stage(const struct line *line, uint32_t first, uint32_t end)
{
    for (uint32_t place = first; place < end; place++) {
        if (cutting_at(line, place)->why_whole)
            return false;
        uint32_t output = op_at(line, place)->outputs.at[0];
        if (place + 1 < end && (line->last_read_at[output] >= end || line->stays_whole[output]))
            return false;
    }
    return end - first <= MAX_STAGE_OPS;
}

static bool list_inputs(struct sweep *sweep)
{
    const struct line *line = sweep->line;
    uint64_t bytes = 0;
    sweep->input_count = 0;
    for (uint32_t place = sweep->stage.first; place < sweep->stage.end; place++) {
        struct ids inputs = op_at(line, place)->inputs;
        for (size_t i = 0; i < inputs.count; i++) {
            uint32_t t = inputs.at[i];
            if (!is_value(line->graph, t) ||
                writer_in_stage(sweep, t) < place - sweep->stage.first ||
                stage_input_of(sweep, t) < sweep->input_count)
                continue;
            if (sweep->input_count == MAX_STAGE_INPUTS)
                return false;
            sweep->inputs[sweep->input_count++].tensor = t;
            bytes += line->graph->tensors.at[t].bytes;
        }
    }
    uint64_t before = line->before[sweep->stage.first];
    sweep->bystanders = before - MIN(before, bytes);
    return true;
}

static uint64_t row_bytes(const struct sweep *sweep, uint32_t place)
{
    uint32_t tensor = op_at(sweep->line, place)->outputs.at[0];
    return sweep->line->graph->tensors.at[tensor].bytes /
           (uint64_t)sweep->line->wholes[tensor].high[sweep->stage.axis];
}

/* The bill starts with a credit for the whole operators. */
static void start_headway(struct sweep *sweep)
{
    const struct line *line = sweep->line;
    const struct stage *stage = &sweep->stage;
    struct bill *bill = &sweep->headway.bill;
    uint64_t widest = 0;
    sweep->headway = (struct headway){0};
    for (uint32_t place = stage->first; place < stage->end; place++)
        widest = MAX(widest, row_bytes(sweep, place));
    for (uint32_t place = stage->first; place < stage->end; place++) {
        const struct op *op = op_at(line, place);
        const struct cutting *cutting = cutting_at(line, place);
        const struct tensor *output = &line->graph->tensors.at[op->outputs.at[0]];
        sweep->headway.held[place - stage->first] = SNUG_NONE;
        sweep->keeps[place - stage->first] =
            stage->halos == HALOS_KEPT ||
            (stage->halos == HALOS_KEPT_IF_NARROW && 2 * row_bytes(sweep, place) <= widest);
        bill->overhead -= overhead_of(&line->tariff->overheads[line->ops.at[place]],
                                      output->shape[output->rank - 1]) +
                          line->tariff->tensors.kept;
        bill->work -= (int64_t)(cutting->work * box_elements(&line->wholes[op->outputs.at[0]]));
        bill->nodes--;
    }
    note_counts(sweep);
}

static snug_status try_band(struct sweep *sweep, const struct headway *before, int32_t rows)
{
    rewind_to(sweep, before);
    TRY(snug_add_band(sweep, rows));
    return snug_measure_band(sweep, before);
}

/* `*rows` is a guess, and becomes the answer: 0 if no band fits. */
static snug_status add_tallest_band(struct sweep *sweep, uint64_t ceiling, int32_t extent,
                                    int32_t *rows)
{
    const struct headway before = sweep->headway;
    int32_t good = 0, bad = extent - before.done + 1, step = 1, last = 0;
    for (int32_t next = MIN(*rows, bad - 1); good + 1 < bad; step *= step < extent ? 2 : 1) {
        TRY(try_band(sweep, &before, last = next));
        bool is_cut = before.done || sweep->headway.done < extent;
        *(sweep->headway.bill.peak <= ceiling && is_cut ? &good : &bad) = last;
        int32_t middle = good + (bad - good) / 2;
        next = good == last ? MIN(good + step, middle) : MAX(bad - step, middle);
    }
    *rows = good;
    return good && good != last ? try_band(sweep, &before, good) : SNUG_OK;
}

static snug_status finish(struct sweep *sweep)
{
    const struct line *line = sweep->line;
    const struct headway before = sweep->headway;
    bool are_views = snug_is_contiguous(line, sweep->result, box_of(sweep, sweep->bands[0]),
                                        &line->wholes[sweep->result]);
    TRY(snug_join_bands(sweep));
    for (size_t n = before.nodes; n < sweep->draft.nodes.count; n++)
        sweep->draft.nodes.at[n].tied = are_views ? UINT16_MAX : 0;
    snug_charge_nodes(sweep, &before);
    sweep->headway.bill.peak = MAX(before.bill.peak, line->before[sweep->stage.end] +
                                                         (are_views ? 0 : before.result_bytes));
    return SNUG_OK;
}

snug_status snug_fit_stage(struct sweep *sweep, const struct stage *stage, uint64_t ceiling,
                           uint32_t most_bands, int64_t most_overhead)
{
    const struct headway *headway = &sweep->headway;
    sweep->stage = *stage;
    sweep->result = op_at(sweep->line, stage->end - 1)->outputs.at[0];
    start_headway(sweep);
    const struct headway start = *headway;
    int32_t extent = sweep->line->wholes[sweep->result].high[stage->axis];
    int32_t rows = list_inputs(sweep);
    while (rows && headway->done < extent && headway->band_count < most_bands &&
           headway->bill.overhead <= most_overhead)
        TRY(add_tallest_band(sweep, ceiling, extent, &rows));
    bool is_made = rows && headway->done == extent;
    if (is_made)
        TRY(finish(sweep));
    if (!is_made || headway->bill.peak > ceiling || headway->bill.overhead > most_overhead) {
        rewind_to(sweep, &start);
        sweep->headway.bill.peak = SNUG_UNSET;
    }
    return SNUG_OK;
}
