#include "analysis/dag.h"

#include "analysis/inplace.h"

struct dag_builder {
    struct pool *pool;
    const struct dag_source *source;
    const snug_graph *graph;
    struct dag *dag;
    uint64_t unit; /* Every offset is a multiple of this. */
    link_vec readers;
    id_vec latest_reading; /* For each alias class: the index of its latest reading, plus 1. */
};

static uint64_t padded(const struct dag_builder *builder, uint64_t bytes)
{
    return round_up(bytes, builder->unit);
}

static uint64_t bytes_of(const struct dag_builder *builder, uint32_t id)
{
    return padded(builder, builder->graph->tensors.at[id].bytes);
}

/* Returns the tensor's padded bytes. Its padding is saved if it lies at the top of a memory. */
static uint64_t note_padding(struct dag_builder *builder, uint32_t tensor)
{
    uint64_t bytes = bytes_of(builder, tensor);
    builder->dag->padding =
        MAX(builder->dag->padding, bytes - builder->graph->tensors.at[tensor].bytes);
    return bytes;
}

static snug_status add_class(struct dag_builder *builder, uint32_t tensor, uint32_t producer)
{
    uint64_t bytes = note_padding(builder, tensor);
    builder->source->class_of[tensor] = (uint32_t)builder->dag->classes.count;
    PUSH(builder->pool, builder->dag->classes, (struct alias_class){bytes, producer, false, {0}});
    PUSH(builder->pool, builder->latest_reading, 0);
    return SNUG_OK;
}

static struct reading *reading_of(const struct dag_builder *builder, uint32_t tensor)
{
    return &builder->dag->readings
                .at[builder->latest_reading.at[builder->source->class_of[tensor]] - 1];
}

static snug_status add_readings(struct dag_builder *builder, const struct op *op, uint32_t id)
{
    struct dag *dag = builder->dag;
    struct dag_node *node = &dag->nodes[id];
    node->first_reading = (uint32_t)dag->readings.count;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (!is_reusable(builder->graph, op->inputs.at[i]))
            continue;
        uint32_t alias_class = builder->source->class_of[op->inputs.at[i]];
        if (builder->latest_reading.at[alias_class] > node->first_reading)
            continue;
        PUSH(builder->pool, dag->readings, (struct reading){0, alias_class});
        PUSH(builder->pool, builder->readers, (struct link){alias_class, id});
        builder->latest_reading.at[alias_class] = (uint32_t)dag->readings.count;
    }
    node->end_reading = (uint32_t)dag->readings.count;
    return SNUG_OK;
}

/* Puts outputs that are full-size views in their input's class, and sets the others' to SNUG_NONE.
 */
static void note_sharing(const struct dag_builder *builder, const struct op *op,
                         struct dag_node *node)
{
    uint32_t *class_of = builder->source->class_of;
    uint64_t least_distance = SNUG_UNSET;
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.at[i] != SNUG_NONE)
            class_of[op->outputs.at[i]] = SNUG_NONE;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        struct reuse reuse =
            snug_reuse_of(builder->graph, sharing, builder->source->options->share, builder->unit);
        if (reuse.kind == REUSE_NONE)
            continue;
        /* A part can outlive the rest, which alias classes cannot express. */
        builder->dag->is_exact &=
            reuse.kind == REUSE_OVERWRITE || builder->graph->tensors.at[sharing->input].bytes ==
                                                 builder->graph->tensors.at[sharing->output].bytes;
        if (reuse.kind == REUSE_ALIAS) {
            class_of[sharing->output] = class_of[sharing->input];
            continue;
        }
        struct reading *reading = reading_of(builder, sharing->input);
        reading->saving = MAX(reading->saving, reuse.saving);
        least_distance = MIN(least_distance, reuse.distance);
    }
    node->max_saving = least_distance; /* add_node turns this into a saving. */
}

/* A region that aliases its arguments and results already counts them in its own peak. */
static void discount_aliases(const struct dag_builder *builder, struct dag_node *node)
{
    uint64_t arguments = 0, results = node->allocated;
    for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
        struct reading *reading = &builder->dag->readings.at[i];
        arguments += reading->saving = builder->dag->classes.at[reading->alias_class].bytes;
    }
    uint64_t added = node->transient - MIN(arguments, node->transient);
    node->transient = added - MIN(results, added);
    node->max_saving = results - MIN(added, results);
}

static snug_status add_node(struct dag_builder *builder, uint32_t op_id, uint32_t id)
{
    const struct op *op = &builder->graph->ops.at[op_id];
    struct dag_node *node = &builder->dag->nodes[id];
    TRY(add_readings(builder, op, id));
    note_sharing(builder, op, node);
    for (size_t i = 0; i < op->outputs.count; i++) {
        uint32_t output = op->outputs.at[i];
        if (is_reusable(builder->graph, output) && builder->source->class_of[output] == SNUG_NONE) {
            TRY(add_class(builder, output, id));
            node->allocated += bytes_of(builder, output);
        }
    }
    node->max_saving = node->allocated - MIN(node->max_saving, node->allocated);
    node->transient = builder->source->extra[op_id];
    if (op->control != SNUG_CONTROL_NONE && op->binding == SNUG_BINDING_ALIAS)
        discount_aliases(builder, node);
    for (size_t i = 0; i < op->scratch.count; i++)
        node->transient += is_reusable(builder->graph, op->scratch.at[i])
                               ? note_padding(builder, op->scratch.at[i])
                               : 0;
    node->allocated += node->transient;
    node->glued = SNUG_NONE;
    builder->dag->is_exact &= op->control == SNUG_CONTROL_NONE && !op->overlaps_freely;
    return SNUG_OK;
}

static void keep(const struct dag_builder *builder, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (is_reusable(builder->graph, tensors.at[i]))
            builder->dag->classes.at[builder->source->class_of[tensors.at[i]]].is_kept = true;
}

static snug_status finish_classes(struct dag_builder *builder)
{
    struct dag *dag = builder->dag;
    struct ids *readers;
    TRY(snug_group_links(builder->pool, builder->pool, &builder->readers, dag->classes.count,
                         &readers));
    for (size_t i = 0; i < dag->classes.count; i++) {
        struct alias_class *alias_class = &dag->classes.at[i];
        bool lasts = alias_class->is_kept || readers[i].count;
        alias_class->readers = readers[i];
        if (alias_class->producer == SNUG_NONE && lasts)
            dag->initial += alias_class->bytes;
        if (alias_class->producer != SNUG_NONE && !lasts)
            dag->nodes[alias_class->producer].transient += alias_class->bytes;
    }
    return SNUG_OK;
}

snug_status snug_link_nodes(struct pool *pool, link_vec *edges, struct dag *dag)
{
    struct ids *predecessors, *successors;
    TRY(snug_group_links(pool, pool, edges, dag->node_count, &predecessors));
    for (size_t i = 0; i < edges->count; i++)
        edges->at[i] = (struct link){edges->at[i].id, edges->at[i].key};
    TRY(snug_group_links(pool, pool, edges, dag->node_count, &successors));
    for (uint32_t t = 0; t < dag->node_count; t++) {
        dag->nodes[t].predecessors = predecessors[t];
        dag->nodes[t].successors = successors[t];
    }
    return SNUG_OK;
}

static snug_status link_region(struct dag_builder *builder, struct ids order)
{
    link_vec edges = {0};
    uint32_t *node_of = builder->source->node_of, *linked_to;
    NEW(builder->pool, linked_to, order.count);
    for (uint32_t t = 0; t < order.count; t++) {
        struct ids earlier = builder->graph->ops.at[order.at[t]].predecessors;
        node_of[order.at[t]] = t;
        for (size_t i = 0; i < earlier.count; i++) {
            if (linked_to[node_of[earlier.at[i]]] != t + 1)
                PUSH(builder->pool, edges, (struct link){t, node_of[earlier.at[i]]});
            linked_to[node_of[earlier.at[i]]] = t + 1;
        }
    }
    return snug_link_nodes(builder->pool, &edges, builder->dag);
}

/* State is included, as it could be placed in the padding of values. */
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

snug_status snug_dag_of(struct pool *pool, const struct dag_source *source, uint32_t id,
                        struct dag *dag)
{
    const struct region *region = &source->graph->regions.at[id];
    struct dag_builder builder = {
        .pool = pool, .source = source, .graph = source->graph, .dag = dag};
    *dag = (struct dag){.node_count = (uint32_t)region->order.count, .is_exact = true};
    builder.unit = lcm(common_alignment(source->graph, id), source->options->alignment);
    NEW(pool, dag->nodes, dag->node_count);
    RESERVE(pool, dag->classes, 1);
    RESERVE(pool, dag->readings, 1);
    RESERVE(pool, builder.latest_reading, 1);
    for (size_t i = 0; i < region->inputs.count; i++)
        if (is_reusable(source->graph, region->inputs.at[i]))
            TRY(add_class(&builder, region->inputs.at[i], SNUG_NONE));
    for (uint32_t t = 0; t < dag->node_count; t++)
        TRY(add_node(&builder, region->order.at[t], t));
    keep(&builder, region->outputs);
    if (source->options->live_bytes) /* Every allocation is rounded up. */
        dag->padding = 0;
    for (size_t i = 0; id == SNUG_MAIN_REGION && i < region->inputs.count; i++)
        if (is_kept_input(source->graph, source->options->keep_inputs, i))
            keep(&builder, (struct ids){&region->inputs.at[i], 1});
    for (size_t i = 0; id == SNUG_MAIN_REGION && i < source->graph->memories.count; i++)
        dag->padding += padded(&builder, source->graph->memories.at[i].size) -
                        source->graph->memories.at[i].size;
    TRY(finish_classes(&builder));
    return link_region(&builder, region->order);
}

int64_t snug_increment_of(const struct dag *dag, const struct dag_node *node)
{
    int64_t increment = (int64_t)(node->allocated - node->transient);
    for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
        const struct alias_class *alias_class = &dag->classes.at[dag->readings.at[i].alias_class];
        increment -=
            alias_class->is_kept ? 0 : (int64_t)(alias_class->bytes / alias_class->readers.count);
    }
    return increment;
}
