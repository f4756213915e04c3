#include "schedule/order/dag.h"

#include "schedule/alias/alias.h"

struct builder {
    struct pool *pool;
    const struct agenda_source *source;
    const snug_graph *graph;
    struct agenda *agenda;
    uint64_t unit; /* That every offset is a multiple of. */
    link_vec readers;
    id_vec latest_reading; /* For each stock: one more than its latest. */
};

static uint64_t padded(const struct builder *builder, uint64_t bytes)
{
    return round_up(bytes, builder->unit);
}

static uint64_t bytes_of(const struct builder *builder, uint32_t id)
{
    return padded(builder, builder->graph->tensors.at[id].bytes);
}

/* Its padded bytes, for a tensor that may come to lie on top. */
static uint64_t note_padding(struct builder *builder, uint32_t tensor)
{
    uint64_t bytes = bytes_of(builder, tensor);
    builder->agenda->padding =
        MAX(builder->agenda->padding, bytes - builder->graph->tensors.at[tensor].bytes);
    return bytes;
}

static snug_status add_stock(struct builder *builder, uint32_t tensor, uint32_t producer)
{
    uint64_t bytes = note_padding(builder, tensor);
    builder->source->stock_of[tensor] = (uint32_t)builder->agenda->stocks.count;
    PUSH(builder->pool, builder->agenda->stocks, (struct stock){bytes, producer, false, {0}});
    PUSH(builder->pool, builder->latest_reading, 0);
    return SNUG_OK;
}

static struct reading *reading_of(const struct builder *builder, uint32_t tensor)
{
    return &builder->agenda->readings
                .at[builder->latest_reading.at[builder->source->stock_of[tensor]] - 1];
}

static snug_status add_readings(struct builder *builder, const struct op *op, uint32_t id)
{
    struct agenda *agenda = builder->agenda;
    struct task *task = &agenda->tasks[id];
    task->first_reading = (uint32_t)agenda->readings.count;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (!is_reusable(builder->graph, op->inputs.at[i]))
            continue;
        uint32_t stock = builder->source->stock_of[op->inputs.at[i]];
        if (builder->latest_reading.at[stock] > task->first_reading)
            continue;
        PUSH(builder->pool, agenda->readings, (struct reading){0, stock});
        PUSH(builder->pool, builder->readers, (struct link){stock, id});
        builder->latest_reading.at[stock] = (uint32_t)agenda->readings.count;
    }
    task->end_reading = (uint32_t)agenda->readings.count;
    return SNUG_OK;
}

/* Marks outputs that are whole views with their stock, and leaves the others SNUG_NONE. */
static void note_sharing(const struct builder *builder, const struct op *op, struct task *task)
{
    uint32_t *stock_of = builder->source->stock_of;
    uint64_t least_lead = SNUG_UNSET;
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.at[i] != SNUG_NONE)
            stock_of[op->outputs.at[i]] = SNUG_NONE;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (!snug_may_share(builder->graph, sharing, builder->source->options->share))
            continue;
        uint64_t input = bytes_of(builder, sharing->input),
                 output = bytes_of(builder, sharing->output);
        uint64_t lead = sharing->kind == SNUG_SHARING_TRAIL ? padded(builder, sharing->bytes) : 0;
        if (sharing->kind == SNUG_SHARING_VIEW &&
            builder->graph->tensors.at[sharing->input].bytes ==
                builder->graph->tensors.at[sharing->output].bytes) {
            stock_of[sharing->output] = stock_of[sharing->input];
            continue;
        }
        builder->agenda->is_exact &= sharing->kind != SNUG_SHARING_VIEW;
        if (sharing->kind == SNUG_SHARING_VIEW && output <= input &&
            builder->graph->shares_allocations) { /* A slice keeps its whole allocation. */
            stock_of[sharing->output] = stock_of[sharing->input];
            continue;
        }
        struct reading *reading = reading_of(builder, sharing->input);
        reading->saving = MAX(reading->saving, MIN(input, output - MIN(lead, output)));
        least_lead = MIN(least_lead, lead);
    }
    task->max_saving = least_lead; /* Until the outputs are known. */
}

/* A region that is bound by alias has the arguments and results in its own peak. */
static void discount_aliases(const struct builder *builder, struct task *task)
{
    uint64_t arguments = 0, results = task->allocated;
    for (uint32_t i = task->first_reading; i < task->end_reading; i++) {
        struct reading *reading = &builder->agenda->readings.at[i];
        arguments += reading->saving = builder->agenda->stocks.at[reading->stock].bytes;
    }
    uint64_t added = task->transient - MIN(arguments, task->transient);
    task->transient = added - MIN(results, added);
    task->max_saving = results - MIN(added, results);
}

static snug_status add_task(struct builder *builder, uint32_t op_id, uint32_t id)
{
    const struct op *op = &builder->graph->ops.at[op_id];
    struct task *task = &builder->agenda->tasks[id];
    TRY(add_readings(builder, op, id));
    note_sharing(builder, op, task);
    for (size_t i = 0; i < op->outputs.count; i++) {
        uint32_t output = op->outputs.at[i];
        if (is_reusable(builder->graph, output) && builder->source->stock_of[output] == SNUG_NONE) {
            TRY(add_stock(builder, output, id));
            task->allocated += bytes_of(builder, output);
        }
    }
    task->max_saving = task->allocated - MIN(task->max_saving, task->allocated);
    task->transient = builder->source->extra[op_id];
    if (op->control != SNUG_CONTROL_NONE && op->binding == SNUG_BINDING_ALIAS)
        discount_aliases(builder, task);
    for (size_t i = 0; i < op->scratch.count; i++)
        task->transient += is_reusable(builder->graph, op->scratch.at[i])
                               ? note_padding(builder, op->scratch.at[i])
                               : 0;
    task->allocated += task->transient;
    task->glued = SNUG_NONE;
    builder->agenda->is_exact &= op->control == SNUG_CONTROL_NONE && !op->overlaps_freely;
    return SNUG_OK;
}

static void keep(const struct builder *builder, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (is_reusable(builder->graph, tensors.at[i]))
            builder->agenda->stocks.at[builder->source->stock_of[tensors.at[i]]].is_kept = true;
}

static snug_status settle_stocks(struct builder *builder)
{
    struct agenda *agenda = builder->agenda;
    struct ids *readers;
    TRY(snug_group_links(builder->pool, builder->pool, &builder->readers, agenda->stocks.count,
                         &readers));
    for (size_t i = 0; i < agenda->stocks.count; i++) {
        struct stock *stock = &agenda->stocks.at[i];
        bool lasts = stock->is_kept || readers[i].count;
        stock->readers = readers[i];
        if (stock->producer == SNUG_NONE && lasts)
            agenda->initial += stock->bytes;
        if (stock->producer != SNUG_NONE && !lasts)
            agenda->tasks[stock->producer].transient += stock->bytes;
    }
    return SNUG_OK;
}

snug_status snug_link_tasks(struct pool *pool, link_vec *edges, struct agenda *agenda)
{
    struct ids *predecessors, *successors;
    TRY(snug_group_links(pool, pool, edges, agenda->task_count, &predecessors));
    for (size_t i = 0; i < edges->count; i++)
        edges->at[i] = (struct link){edges->at[i].id, edges->at[i].key};
    TRY(snug_group_links(pool, pool, edges, agenda->task_count, &successors));
    for (uint32_t t = 0; t < agenda->task_count; t++) {
        agenda->tasks[t].predecessors = predecessors[t];
        agenda->tasks[t].successors = successors[t];
    }
    return SNUG_OK;
}

static snug_status link_region(struct builder *builder, struct ids order)
{
    link_vec edges = {0};
    uint32_t *task_of = builder->source->task_of, *linked_to;
    NEW(builder->pool, linked_to, order.count);
    for (uint32_t t = 0; t < order.count; t++) {
        struct ids earlier = builder->graph->ops.at[order.at[t]].predecessors;
        task_of[order.at[t]] = t;
        for (size_t i = 0; i < earlier.count; i++) {
            if (linked_to[task_of[earlier.at[i]]] != t + 1)
                PUSH(builder->pool, edges, (struct link){t, task_of[earlier.at[i]]});
            linked_to[task_of[earlier.at[i]]] = t + 1;
        }
    }
    return snug_link_tasks(builder->pool, &edges, builder->agenda);
}

/* State counts too, as it could lie in the padding of values. */
static uint64_t common_alignment(const snug_graph *graph, uint32_t region)
{
    struct ids values = graph->regions.at[region].values;
    uint64_t common = 0;
    for (size_t i = 0; i < values.count; i++)
        if (in_arena(graph, values.at[i]))
            common = gcd(graph->tensors.at[values.at[i]].alignment, common);
    for (uint32_t t = 0; region == SNUG_MAIN_REGION && t < graph->tensors.count; t++)
        if (in_arena(graph, t) && !is_value(graph, t))
            common = gcd(graph->tensors.at[t].alignment, common);
    return common;
}

snug_status snug_agenda_of(struct pool *pool, const struct agenda_source *source, uint32_t id,
                           struct agenda *agenda)
{
    const struct region *region = &source->graph->regions.at[id];
    struct builder builder = {
        .pool = pool, .source = source, .graph = source->graph, .agenda = agenda};
    *agenda = (struct agenda){.task_count = (uint32_t)region->order.count, .is_exact = true};
    builder.unit = lcm(common_alignment(source->graph, id), source->options->alignment);
    NEW(pool, agenda->tasks, agenda->task_count);
    RESERVE(pool, agenda->stocks, 1);
    RESERVE(pool, agenda->readings, 1);
    RESERVE(pool, builder.latest_reading, 1);
    for (size_t i = 0; i < region->inputs.count; i++)
        if (is_reusable(source->graph, region->inputs.at[i]))
            TRY(add_stock(&builder, region->inputs.at[i], SNUG_NONE));
    for (uint32_t t = 0; t < agenda->task_count; t++)
        TRY(add_task(&builder, region->order.at[t], t));
    keep(&builder, region->outputs);
    if (source->options->live_bytes) /* Every allocation is rounded up. */
        agenda->padding = 0;
    for (size_t i = 0; id == SNUG_MAIN_REGION && i < region->inputs.count; i++)
        if (is_kept_input(source->graph, source->options->keep_inputs, i))
            keep(&builder, (struct ids){&region->inputs.at[i], 1});
    for (size_t i = 0; id == SNUG_MAIN_REGION && i < source->graph->memories.count; i++)
        agenda->padding += padded(&builder, source->graph->memories.at[i].size) -
                           source->graph->memories.at[i].size;
    TRY(settle_stocks(&builder));
    return link_region(&builder, region->order);
}

int64_t snug_drift_of(const struct agenda *agenda, const struct task *task)
{
    int64_t drift = (int64_t)(task->allocated - task->transient);
    for (uint32_t i = task->first_reading; i < task->end_reading; i++) {
        const struct stock *stock = &agenda->stocks.at[agenda->readings.at[i].stock];
        drift -= stock->is_kept ? 0 : (int64_t)(stock->bytes / stock->readers.count);
    }
    return drift;
}
