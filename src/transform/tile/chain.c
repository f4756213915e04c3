#include "transform/tile/chain.h"

struct ledger {
    const struct line *line;
    uint32_t *stock_of;
    struct stock *stocks;
    bool *is_live;
    uint64_t live;
};

static uint64_t element_bytes(const struct line *line, uint32_t tensor)
{
    return line->element_bytes[tensor];
}

uint64_t snug_box_bytes(const struct line *line, uint32_t tensor, const struct box *box)
{
    return round_up(box_elements(box) * element_bytes(line, tensor),
                    line->graph->tensors.at[tensor].alignment);
}

bool snug_is_contiguous(const struct line *line, uint32_t tensor, const struct box *part,
                        const struct box *whole)
{
    int cut = only_differing_axis(part, whole);
    uint64_t step = element_bytes(line, tensor);
    for (int axis = 0; axis < BOX_AXES; axis++) {
        if (axis < cut && box_extent(whole, axis) > 1)
            return false;
        step *= axis > cut ? (uint64_t)box_extent(whole, axis) : 1;
    }
    return line->share >= SNUG_SHARE_INPLACE && cut != NO_AXIS &&
           step % line->graph->tensors.at[tensor].alignment == 0;
}

static void set_live(struct ledger *ledger, struct ids tensors, bool is_live, uint32_t place)
{
    const struct line *line = ledger->line;
    for (size_t i = 0; i < tensors.count; i++) {
        uint32_t t = tensors.at[i];
        if (!is_value(line->graph, t) || ledger->is_live[t] == is_live ||
            (!is_live && line->last_read_at[t] != place && line->last_read_at[t] != SNUG_NONE))
            continue;
        int64_t bytes = (int64_t)line->graph->tensors.at[t].bytes;
        ledger->is_live[t] = is_live;
        hold(&ledger->stocks[ledger->stock_of[t]], is_live ? bytes : -bytes, &ledger->live);
    }
}

/* Puts views in their input's stock, and returns what the other ways of sharing save. */
static uint64_t share(struct ledger *ledger, const struct op *op, uint32_t place)
{
    const struct line *line = ledger->line;
    uint64_t joined = 0, overwritten = 0;
    for (size_t i = 0; i < op->sharing_count && line->share >= SNUG_SHARE_INPLACE; i++) {
        const snug_sharing *way = &op->sharing[i];
        uint64_t output = line->graph->tensors.at[way->output].bytes,
                 input = line->graph->tensors.at[way->input].bytes;
        bool is_spent = line->last_read_at[way->input] == place &&
                        ledger->stocks[ledger->stock_of[way->input]].sum == input;
        if (way->kind == SNUG_SHARING_VIEW && output <= input)
            ledger->stock_of[way->output] = ledger->stock_of[way->input];
        else if (way->kind == SNUG_SHARING_VIEW)
            joined += input;
        else if (is_spent && (way->kind != SNUG_SHARING_TRAIL || line->share == SNUG_SHARE_OVERLAP))
            overwritten = MAX(overwritten, input + output - MAX(output, way->bytes + input));
    }
    return MAX(joined, overwritten);
}

static void note_places(uint32_t *places, struct ids tensors, uint32_t place)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE)
            places[tensors.at[i]] = place;
}

static void find_places(struct line *line, bool keep_inputs)
{
    const snug_graph *graph = line->graph;
    uint32_t end = (uint32_t)line->ops.count;
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        line->wholes[t] = snug_whole_box(&graph->tensors.at[t]);
        line->written_at[t] = line->last_read_at[t] = SNUG_NONE;
        line->element_bytes[t] = (uint8_t)snug_element_bytes(&graph->tensors.at[t]);
        line->channel_axes[t] = (uint8_t)(MAX(graph->tensors.at[t].rank, 1) - 1);
    }
    for (uint32_t place = 0; place < end; place++) {
        note_places(line->written_at, graph->ops.at[line->ops.at[place]].outputs, place);
        note_places(line->last_read_at, graph->ops.at[line->ops.at[place]].inputs, place);
    }
    note_places(line->last_read_at, graph->regions.at[0].outputs, end);
    for (size_t i = 0; i < graph->regions.at[0].inputs.count; i++)
        if (is_kept_input(graph, keep_inputs, i))
            note_places(line->last_read_at, (struct ids){&graph->regions.at[0].inputs.at[i], 1},
                        end);
}

/* An operator that states no layout keeps that of its first input. */
static void find_channels(struct line *line, const struct op *op)
{
    const snug_graph *graph = line->graph;
    int axis = snug_channel_axis(op);
    if (!op->attributes || op->outputs.count != 1 || !is_value(graph, op->outputs.at[0]))
        return;
    uint32_t input = op->inputs.at[0], output = op->outputs.at[0];
    if (graph->tensors.at[input].rank == graph->tensors.at[output].rank)
        line->channel_axes[output] = axis == NO_AXIS ? line->channel_axes[input] : (uint8_t)axis;
}

/* A folded operator that reads a value reads its shape, so the value must still exist. */
static void find_whole_tensors(struct line *line)
{
    FOR_EACH (const struct op, op, line->graph->ops)
        for (size_t i = 0; op->folded && i < op->inputs.count; i++)
            if (op->inputs.at[i] != SNUG_NONE)
                line->stays_whole[op->inputs.at[i]] = true;
}

snug_status snug_survey_line(struct pool *pool, struct line *line, bool keep_inputs)
{
    const snug_graph *graph = line->graph;
    struct ledger ledger = {.line = line};
    NEW(pool, line->wholes, graph->tensors.count);
    NEW(pool, line->element_bytes, graph->tensors.count);
    NEW(pool, line->channel_axes, graph->tensors.count);
    NEW(pool, line->stays_whole, graph->tensors.count);
    NEW(pool, line->written_at, graph->tensors.count);
    NEW(pool, line->last_read_at, graph->tensors.count);
    NEW(pool, line->before, line->ops.count + 1);
    NEW(pool, line->during, line->ops.count);
    NEW(pool, ledger.stock_of, graph->tensors.count);
    NEW(pool, ledger.stocks, graph->tensors.count);
    NEW(pool, ledger.is_live, graph->tensors.count);
    find_places(line, keep_inputs);
    find_whole_tensors(line);
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        ledger.stock_of[t] = t;
        ledger.stocks[t].bytes = graph->tensors.at[t].bytes;
    }
    set_live(&ledger, graph->regions.at[0].inputs, true, 0);
    set_live(&ledger, graph->regions.at[0].inputs, false, SNUG_NONE);
    for (uint32_t place = 0; place < line->ops.count; place++) {
        const struct op *op = &graph->ops.at[line->ops.at[place]];
        find_channels(line, op);
        line->before[place] = ledger.live;
        uint64_t saved = share(&ledger, op, place);
        set_live(&ledger, op->outputs, true, place);
        line->during[place] = MAX(ledger.live - MIN(saved, ledger.live), line->before[place]);
        set_live(&ledger, op->inputs, false, place);
        set_live(&ledger, op->outputs, false, place);
    }
    line->before[line->ops.count] = ledger.live;
    return SNUG_OK;
}
