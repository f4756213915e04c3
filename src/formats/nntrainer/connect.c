/* Resolves each layer's inputs and shared weights, and sorts the layers topologically. */
#include <string.h>

#include "formats/nntrainer/network.h"

static snug_status find_layer(struct ini_network *network, const char *key, struct ini_span span,
                              uint32_t *layer)
{
    const char *name = snug_ini_name(network->cursor.pool, span);
    NEED(name);
    *layer = snug_names_find(&network->names, name);
    if (*layer == SNUG_NONE)
        return REFUSE_AT(&network->cursor, span.begin, "%s: there is no layer '%.*s'", key,
                         SHOWN(span));
    return SNUG_OK;
}

/* "name" or "name(output)". */
static snug_status read_connection(struct ini_network *network, struct ini_span item,
                                   struct connection *connection)
{
    struct ini_span name = item;
    *connection = (struct connection){.at = item.begin};
    if (span_length(item) && item.end[-1] == ')' && memchr(item.begin, '(', span_length(item))) {
        name = snug_ini_next_item(&item, '(');
        item.end--;
        TRY(snug_ini_integer(&network->cursor, "input_layers", snug_ini_trim(item), NATURAL,
                             &connection->output));
    }
    return find_layer(network, "input_layers", name, &connection->layer);
}

static snug_status read_connections(struct ini_network *network, uint32_t id)
{
    struct ini_cursor *cursor = &network->cursor;
    struct ini_layer *layer = &network->layers.at[id];
    struct connection connection = {id - 1, 0, layer->section->name.begin};
    struct ini_span list = snug_ini_value(cursor, "input_layers");
    if (!list.begin && !snug_ini_value(cursor, "input_shape").begin) {
        if (id == 0)
            return REFUSE(cursor, "input_shape", "input_shape is missing");
        PUSH(cursor->pool, layer->connections, connection);
    }
    while (list.begin) {
        TRY(read_connection(network, snug_ini_next_item(&list, ','), &connection));
        PUSH(cursor->pool, layer->connections, connection);
    }
    for (size_t i = 0; i < layer->connections.count; i++)
        network->layers.at[layer->connections.at[i].layer].is_read = true;
    return SNUG_OK;
}

/* Follows a chain of shared_from, and shortens it on the way, as a union-find does. */
static struct ini_layer *final_owner(struct ini_layer *layer)
{
    while (layer->owner != layer) {
        layer->owner = layer->owner->owner;
        layer = layer->owner;
    }
    return layer;
}

static snug_status find_owner(struct ini_network *network, struct ini_layer *layer)
{
    struct ini_span name = snug_ini_value(&network->cursor, "shared_from");
    uint32_t id;
    if (!name.begin)
        return SNUG_OK;
    TRY(find_layer(network, "shared_from", name, &id));
    struct ini_layer *source = &network->layers.at[id];
    if (source->type != layer->type)
        return REFUSE(&network->cursor, "shared_from", "layer '%.100s' is of another type",
                      source->name);
    layer->owner = final_owner(source);
    return SNUG_OK;
}

/* Depth first, so that a file which is already in order keeps it. */
static snug_status sort_layers(struct ini_network *network, id_vec *order)
{
    struct pool *pool = network->cursor.pool;
    struct visit {
        size_t followed;
        bool is_entered, is_done;
    } * visits;
    id_vec path = {0};
    NEW(pool, visits, network->layers.count);
    for (uint32_t root = 0; root < network->layers.count; root++) {
        if (!visits[root].is_done)
            PUSH(pool, path, root);
        while (path.count) {
            uint32_t id = path.at[path.count - 1];
            const struct ini_layer *layer = &network->layers.at[id];
            visits[id].is_entered = true;
            if (visits[id].followed == layer->connections.count) {
                visits[id].is_done = true;
                path.count--;
                PUSH(pool, *order, id);
                continue;
            }
            struct connection next = layer->connections.at[visits[id].followed++];
            if (visits[next.layer].is_done)
                continue;
            enter_section(&network->cursor, layer->section);
            if (visits[next.layer].is_entered)
                return REFUSE_AT(&network->cursor, next.at,
                                 "it reads '%.100s', which depends on it: the layers form a cycle",
                                 network->layers.at[next.layer].name);
            PUSH(pool, path, next.layer);
        }
    }
    return SNUG_OK;
}

snug_status snug_ini_connect(struct ini_network *network, id_vec *order)
{
    FOR_EACH (struct ini_layer, layer, network->layers)
        layer->owner = layer;
    for (uint32_t id = 0; id < network->layers.count; id++) {
        enter_section(&network->cursor, network->layers.at[id].section);
        TRY(read_connections(network, id));
        TRY(find_owner(network, &network->layers.at[id]));
    }
    /* A layer may name a later one, whose own shared_from was not yet read. */
    FOR_EACH (struct ini_layer, layer, network->layers)
        layer->owner = final_owner(layer);
    return sort_layers(network, order);
}
