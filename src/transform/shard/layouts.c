/* Costs single conversions, and finds the fastest route by Dijkstra's algorithm. */
#include "transform/shard/layouts.h"

#include <stdio.h>

const char *const snug_conversion_words[CONVERSION_KINDS] = {
    "all-gather", "reduce-scatter", "all-reduce", "all-to-all", "local-slice", "keep-on-first"};

struct layout_name snug_layout_name(const struct mesh *mesh, struct mesh_layout layout)
{
    struct layout_name name = {""};
    for (size_t axis = 0; axis < mesh->axis_count; axis++) {
        size_t used = strlen(name.text);
        sbp on_axis = layout.on[axis];
        if (on_axis >= 0)
            snprintf(name.text + used, sizeof name.text - used, "%sS(%d)", axis ? "," : "",
                     on_axis);
        else
            snprintf(name.text + used, sizeof name.text - used, "%s%s", axis ? "," : "",
                     on_axis == SBP_PARTIAL ? "P" : "B");
    }
    return name;
}

bool snug_splits_evenly(const struct mesh *mesh, const struct tensor *tensor,
                        struct mesh_layout layout)
{
    uint64_t parts = parts_of(mesh, layout);
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++) {
        sbp on_axis = layout.on[axis];
        uint64_t divisor = 1;
        for (size_t other = 0; other <= axis; other++)
            divisor *= layout.on[other] == on_axis ? mesh->sizes[other] : 1;
        if (on_axis >= 0 && ((size_t)on_axis >= tensor->rank || tensor->shape[on_axis] < 1 ||
                             (uint64_t)tensor->shape[on_axis] % divisor))
            return false;
    }
    return tensor->bytes % parts == 0;
}

/* Returns false if no single conversion leads from `from` to `to`, which must differ. */
static bool find_hop(const struct mesh *mesh, uint64_t bytes, struct mesh_layout from,
                     struct mesh_layout to, struct hop *hop)
{
    uint32_t axis = 0;
    while (from.on[axis] == to.on[axis])
        axis++;
    sbp before = from.on[axis], after = to.on[axis];
    /* A later axis that splits the same dimension subdivides this one's shards, which then cannot
     * be converted on their own. */
    for (uint32_t later = axis + 1; later < MAX_MESH_AXES; later++) {
        sbp other = from.on[later];
        if (other != to.on[later] || (other >= 0 && (before == other || after == other)))
            return false;
    }
    if (after == SBP_PARTIAL && before >= 0)
        return false;
    uint64_t had = shard_bytes(mesh, bytes, from), has = shard_bytes(mesh, bytes, to),
             devices = mesh->sizes[axis];
    *hop = (struct hop){.axis = axis, .to = to};
    if (before == SBP_BROADCAST) {
        hop->kind = after >= 0 ? SNUG_LOCAL_SLICE : SNUG_KEEP_ON_FIRST;
        hop->seconds = 2 * (double)has / mesh->memory_rate;
        return true;
    }
    hop->kind = before == SBP_PARTIAL ? after >= 0 ? SNUG_REDUCE_SCATTER : SNUG_ALL_REDUCE
                : after >= 0          ? SNUG_ALL_TO_ALL
                                      : SNUG_ALL_GATHER;
    /* The traffic is that of ring algorithms, where an all-reduce is a reduce-scatter followed by
     * an all-gather. */
    uint64_t passes = hop->kind == SNUG_ALL_REDUCE ? 2 : 1, larger = MAX(had, has);
    hop->sent = passes * (larger - larger / devices);
    hop->seconds =
        mesh->links[axis].latency_seconds + (double)hop->sent / mesh->links[axis].bytes_per_second;
    return true;
}

struct stop {
    struct hop hop;  /* The last hop of the best route to here. */
    size_t previous; /* The stop that this hop starts from. */
    double seconds;
    struct mesh_layout layout;
    bool is_reached, is_settled;
};

/* Lists the layouts that a route may pass through, with `from` first. */
static size_t list_stops(const struct mesh *mesh, const struct tensor *tensor,
                         struct mesh_layout from, struct mesh_layout to, struct stop *stops)
{
    const struct mesh_layout sources[] = {from, to, WHOLE};
    size_t count = 0;
    size_t stride = mesh->sizes[2] > 1 ? 1 : 3; /* Without a third axis, its choice is moot. */
    for (size_t i = 0; i < MAX_STOPS; i += stride) {
        struct mesh_layout layout = {
            {sources[i / 9].on[0], sources[i / 3 % 3].on[1], sources[i % 3].on[2]}};
        size_t same = 0;
        while (same < count && !same_layout(stops[same].layout, layout))
            same++;
        if (same == count && (!i || snug_splits_evenly(mesh, tensor, layout)))
            stops[count++] = (struct stop){.layout = layout, .is_reached = !i};
    }
    return count;
}

void snug_find_route(const struct mesh *mesh, const struct tensor *tensor, struct mesh_layout from,
                     struct mesh_layout to, struct route *route)
{
    struct stop stops[MAX_STOPS];
    size_t count = list_stops(mesh, tensor, from, to, stops), at = 0;
    for (size_t round = 0; round < count && !same_layout(stops[at].layout, to); round++) {
        size_t nearest = at;
        stops[at].is_settled = true;
        for (size_t s = 0; s < count; s++) {
            struct stop *stop = &stops[s];
            struct hop hop;
            if (stop->is_settled)
                continue;
            if (find_hop(mesh, tensor->bytes, stops[at].layout, stop->layout, &hop) &&
                (!stop->is_reached || stops[at].seconds + hop.seconds < stop->seconds))
                *stop =
                    (struct stop){hop, at, stops[at].seconds + hop.seconds, hop.to, true, false};
            if (stop->is_reached && (nearest == at || stop->seconds < stops[nearest].seconds))
                nearest = s;
        }
        at = nearest;
    }
    route->seconds = stops[at].seconds;
    route->count = 0;
    for (size_t s = at; s; s = stops[s].previous)
        route->count++;
    for (size_t i = route->count; i--; at = stops[at].previous)
        route->hops[i] = stops[at].hop;
}
