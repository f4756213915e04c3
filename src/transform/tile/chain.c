#include "transform/tile/chain.h"

struct ledger {
    const struct chain *chain;
    uint32_t *class_of;
    struct held_bytes *classes;
    bool *is_live;
    uint64_t live;
};

static uint64_t element_bytes(const struct chain *chain, uint32_t tensor)
{
    return chain->element_bytes[tensor];
}

uint64_t snug_box_bytes(const struct chain *chain, uint32_t tensor, const struct box *box)
{
    return round_up(box_elements(box) * element_bytes(chain, tensor),
                    chain->graph->tensors.at[tensor].alignment);
}

bool snug_is_contiguous(const struct chain *chain, uint32_t tensor, const struct box *part,
                        const struct box *whole)
{
    int cut = only_differing_axis(part, whole);
    uint64_t step = element_bytes(chain, tensor);
    for (int axis = 0; axis < BOX_AXES; axis++) {
        if (axis < cut && box_extent(whole, axis) > 1)
            return false;
        step *= axis > cut ? (uint64_t)box_extent(whole, axis) : 1;
    }
    return chain->share >= SNUG_SHARE_INPLACE && cut != NO_AXIS &&
           step % chain->graph->tensors.at[tensor].alignment == 0;
}

static void set_live(struct ledger *ledger, struct ids tensors, bool is_live, uint32_t place)
{
    const struct chain *chain = ledger->chain;
    for (size_t i = 0; i < tensors.count; i++) {
        uint32_t t = tensors.at[i];
        if (!is_value(chain->graph, t) || ledger->is_live[t] == is_live ||
            (!is_live && chain->last_read_at[t] != place && chain->last_read_at[t] != SNUG_NONE))
            continue;
        int64_t bytes = (int64_t)chain->graph->tensors.at[t].bytes;
        ledger->is_live[t] = is_live;
        hold(&ledger->classes[ledger->class_of[t]], is_live ? bytes : -bytes, &ledger->live);
    }
}

/* Puts views in their input's alias class, and returns what the other ways of sharing save. */
static uint64_t share(struct ledger *ledger, const struct op *op, uint32_t place)
{
    const struct chain *chain = ledger->chain;
    uint64_t joined = 0, overwritten = 0;
    for (size_t i = 0; i < op->sharing_count && chain->share >= SNUG_SHARE_INPLACE; i++) {
        const snug_sharing *way = &op->sharing[i];
        uint64_t output = chain->graph->tensors.at[way->output].bytes,
                 input = chain->graph->tensors.at[way->input].bytes;
        bool is_spent = chain->last_read_at[way->input] == place &&
                        ledger->classes[ledger->class_of[way->input]].sum == input;
        if (way->kind == SNUG_SHARING_VIEW && output <= input)
            ledger->class_of[way->output] = ledger->class_of[way->input];
        else if (way->kind == SNUG_SHARING_VIEW)
            joined += input;
        else if (is_spent &&
                 (way->kind != SNUG_SHARING_TRAIL || chain->share == SNUG_SHARE_OVERLAP))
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

static void find_places(struct chain *chain, bool keep_inputs)
{
    const snug_graph *graph = chain->graph;
    uint32_t end = (uint32_t)chain->ops.count;
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        chain->wholes[t] = snug_whole_box(&graph->tensors.at[t]);
        chain->written_at[t] = chain->last_read_at[t] = SNUG_NONE;
        chain->element_bytes[t] = (uint8_t)snug_element_bytes(&graph->tensors.at[t]);
        chain->channel_axes[t] = (uint8_t)(MAX(graph->tensors.at[t].rank, 1) - 1);
    }
    for (uint32_t place = 0; place < end; place++) {
        note_places(chain->written_at, graph->ops.at[chain->ops.at[place]].outputs, place);
        note_places(chain->last_read_at, graph->ops.at[chain->ops.at[place]].inputs, place);
    }
    note_places(chain->last_read_at, graph->regions.at[0].outputs, end);
    for (size_t i = 0; i < graph->regions.at[0].inputs.count; i++)
        if (is_kept_input(graph, keep_inputs, i))
            note_places(chain->last_read_at, (struct ids){&graph->regions.at[0].inputs.at[i], 1},
                        end);
}

/* An operator that states no layout keeps that of its first input. */
static void find_channels(struct chain *chain, const struct op *op)
{
    const snug_graph *graph = chain->graph;
    int axis = snug_channel_axis(op);
    if (!op->attributes || op->outputs.count != 1 || !is_value(graph, op->outputs.at[0]))
        return;
    uint32_t input = op->inputs.at[0], output = op->outputs.at[0];
    if (graph->tensors.at[input].rank == graph->tensors.at[output].rank)
        chain->channel_axes[output] = axis == NO_AXIS ? chain->channel_axes[input] : (uint8_t)axis;
}

/* A folded operator that reads a value reads its shape, so the value must still exist. */
static void find_whole_tensors(struct chain *chain)
{
    FOR_EACH (const struct op, op, chain->graph->ops)
        for (size_t i = 0; op->folded && i < op->inputs.count; i++)
            if (op->inputs.at[i] != SNUG_NONE)
                chain->stays_whole[op->inputs.at[i]] = true;
}

snug_status snug_survey_chain(struct pool *pool, struct chain *chain, bool keep_inputs)
{
    const snug_graph *graph = chain->graph;
    struct ledger ledger = {.chain = chain};
    NEW(pool, chain->wholes, graph->tensors.count);
    NEW(pool, chain->element_bytes, graph->tensors.count);
    NEW(pool, chain->channel_axes, graph->tensors.count);
    NEW(pool, chain->stays_whole, graph->tensors.count);
    NEW(pool, chain->written_at, graph->tensors.count);
    NEW(pool, chain->last_read_at, graph->tensors.count);
    NEW(pool, chain->before, chain->ops.count + 1);
    NEW(pool, chain->during, chain->ops.count);
    NEW(pool, ledger.class_of, graph->tensors.count);
    NEW(pool, ledger.classes, graph->tensors.count);
    NEW(pool, ledger.is_live, graph->tensors.count);
    find_places(chain, keep_inputs);
    find_whole_tensors(chain);
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        ledger.class_of[t] = t;
        ledger.classes[t].bytes = graph->tensors.at[t].bytes;
    }
    set_live(&ledger, graph->regions.at[0].inputs, true, 0);
    set_live(&ledger, graph->regions.at[0].inputs, false, SNUG_NONE);
    for (uint32_t place = 0; place < chain->ops.count; place++) {
        const struct op *op = &graph->ops.at[chain->ops.at[place]];
        find_channels(chain, op);
        chain->before[place] = ledger.live;
        uint64_t saved = share(&ledger, op, place);
        set_live(&ledger, op->outputs, true, place);
        chain->during[place] = MAX(ledger.live - MIN(saved, ledger.live), chain->before[place]);
        set_live(&ledger, op->inputs, false, place);
        set_live(&ledger, op->outputs, false, place);
    }
    chain->before[chain->ops.count] = ledger.live;
    return SNUG_OK;
}
