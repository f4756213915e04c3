/* Orders the elimination greedily: the variable with the smallest table goes next. */
#include "solve/strategy/neighbourhood.h"
#include "solve/strategy/tuning.h"

static const uint64_t TOO_WIDE = (uint64_t)1 << 62;

static bool is_open(const struct neighbourhood_member *member)
{
    return member->position == SNUG_NONE && member->count > 1;
}

static snug_status add_neighbour(struct neighbourhood *neighbourhood,
                                 struct neighbourhood_member *member, uint32_t other)
{
    if (member->neighbour_count == member->room) {
        member->room = 2 * member->room + 4;
        RESERVE(neighbourhood->pool, neighbourhood->neighbours,
                neighbourhood->neighbours.count + member->room);
        memmove(neighbourhood->neighbours.at + neighbourhood->neighbours.count,
                neighbours_of(neighbourhood, member), member->neighbour_count * sizeof other);
        member->first_neighbour = neighbourhood->neighbours.count;
        neighbourhood->neighbours.count += member->room;
    }
    neighbours_of(neighbourhood, member)[member->neighbour_count++] = other;
    member->degree++;
    return SNUG_OK;
}

static void forget_closed(struct neighbourhood *neighbourhood, struct neighbourhood_member *member)
{
    uint32_t *neighbours = neighbours_of(neighbourhood, member), kept = 0;
    for (uint32_t i = 0; i < member->neighbour_count; i++)
        if (is_open(&neighbourhood->members.at[neighbours[i]]))
            neighbours[kept++] = neighbours[i];
    neighbourhood->ticks += TICKS_PER_ELEMENT * (uint64_t)member->neighbour_count;
    member->neighbour_count = kept;
}

static snug_status update_table_size(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct neighbourhood_member *member = &neighbourhood->members.at[id];
    uint64_t table_size = member->degree > MAX_SCOPE ? TOO_WIDE : member->count;
    if (!is_open(member))
        return SNUG_OK;
    if (table_size < TOO_WIDE)
        forget_closed(neighbourhood, member);
    for (uint32_t i = 0; table_size < TOO_WIDE && i < member->neighbour_count; i++)
        table_size =
            table_size >> 40
                ? TOO_WIDE
                : table_size *
                      neighbourhood->members.at[neighbours_of(neighbourhood, member)[i]].count;
    if (table_size == member->table_size)
        return SNUG_OK;
    member->table_size = table_size;
    neighbourhood->ticks += ORDER_TICKS_PER_PUSH;
    return snug_queue_push(neighbourhood->pool, &neighbourhood->queue, table_size, id);
}

static snug_status join(struct neighbourhood *neighbourhood, uint32_t a, uint32_t b)
{
    struct neighbourhood_member *members = neighbourhood->members.at;
    uint32_t shorter = members[a].neighbour_count <= members[b].neighbour_count ? a : b;
    neighbourhood->ticks += ORDER_TICKS_PER_JOIN + members[shorter].neighbour_count;
    for (uint32_t i = 0; i < members[shorter].neighbour_count; i++)
        if (neighbours_of(neighbourhood, &members[shorter])[i] == a + b - shorter)
            return SNUG_OK;
    TRY(add_neighbour(neighbourhood, &members[a], b));
    return add_neighbour(neighbourhood, &members[b], a);
}

static snug_status tell_neighbours(struct neighbourhood *neighbourhood,
                                   const struct neighbourhood_member *member)
{
    for (uint32_t i = 0; i < member->neighbour_count; i++) {
        uint32_t other = neighbours_of(neighbourhood, member)[i];
        neighbourhood->members.at[other].degree -= !is_open(member);
        TRY(update_table_size(neighbourhood, other));
    }
    return SNUG_OK;
}

static snug_status eliminate(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct neighbourhood_member *member = &neighbourhood->members.at[id];
    member->position = (uint32_t)neighbourhood->order.count;
    PUSH(neighbourhood->pool, neighbourhood->order, id);
    for (uint32_t i = 0; i < member->neighbour_count; i++)
        for (uint32_t k = 0; k < i; k++)
            TRY(join(neighbourhood, neighbours_of(neighbourhood, member)[i],
                     neighbours_of(neighbourhood, member)[k]));
    return tell_neighbours(neighbourhood, member);
}

/* Shrinks a table that is too large, by taking labels from the variable or one of its neighbours.
 * It prefers one of high degree, since that shrinks many tables. */
static snug_status narrow(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct neighbourhood_member *members = neighbourhood->members.at;
    uint32_t victim = id;
    uint64_t highest = 0;
    forget_closed(neighbourhood, &members[id]);
    for (uint32_t i = 0; i <= members[id].neighbour_count; i++) {
        uint32_t other =
            i < members[id].neighbour_count ? neighbours_of(neighbourhood, &members[id])[i] : id;
        uint64_t score =
            other ? members[other].degree * (LEAST_NARROWING_WEIGHT +
                                             next_random(&neighbourhood->random) % NARROWING_NOISE)
                  : 0;
        if (score > highest)
            highest = score, victim = other;
    }
    members[victim].count = neighbourhood->halves ? (members[victim].count + 1) / 2 : 1;
    members[id].table_size = 0;
    forget_closed(neighbourhood, &members[victim]);
    TRY(tell_neighbours(neighbourhood, &members[victim]));
    TRY(update_table_size(neighbourhood, victim));
    return update_table_size(neighbourhood, id);
}

snug_status snug_order_neighbourhood(struct neighbourhood *neighbourhood)
{
    struct neighbourhood_member *members = neighbourhood->members.at;
    neighbourhood->neighbours.count = neighbourhood->order.count = 0;
    RESERVE(neighbourhood->pool, neighbourhood->neighbours, 1);
    FOR_EACH_OF (struct neighbourhood_member, member, members, neighbourhood->members.count) {
        const struct variable *variable = &neighbourhood->network->variables.at[member->variable];
        for (uint32_t i = 0; member->count > 1 && i < variable->arc_count; i++) {
            uint32_t other = neighbourhood->member_of[variable->arcs[i].other];
            if (other != SNUG_NONE && members[other].count > 1)
                TRY(add_neighbour(neighbourhood, member, other));
        }
        neighbourhood->ticks += ORDER_TICKS_PER_ARC * (uint64_t)variable->arc_count;
    }
    for (uint32_t id = 0; id < neighbourhood->members.count; id++)
        TRY(update_table_size(neighbourhood, id));
    while (neighbourhood->queue.count) {
        struct queued next = snug_queue_pop(&neighbourhood->queue);
        const struct neighbourhood_member *member = &members[next.id];
        if (is_open(member) && member->table_size == next.key)
            TRY(member->table_size <= neighbourhood->max_table || member->degree <= 1
                    ? eliminate(neighbourhood, next.id)
                    : narrow(neighbourhood, next.id));
    }
    return SNUG_OK;
}
