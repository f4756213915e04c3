/* Orders the elimination greedily: the variable with the smallest table goes next. */
#include "solve/strategy/neighbourhood.h"
#include "solve/strategy/tuning.h"

static const uint64_t TOO_WIDE = (uint64_t)1 << 62;

static bool is_open(const struct cell *cell)
{
    return cell->position == SNUG_NONE && cell->count > 1;
}

static snug_status add_neighbour(struct neighbourhood *neighbourhood, struct cell *cell,
                                 uint32_t other)
{
    if (cell->neighbour_count == cell->room) {
        cell->room = 2 * cell->room + 4;
        RESERVE(neighbourhood->pool, neighbourhood->neighbours,
                neighbourhood->neighbours.count + cell->room);
        memmove(neighbourhood->neighbours.at + neighbourhood->neighbours.count,
                neighbours_of(neighbourhood, cell), cell->neighbour_count * sizeof other);
        cell->first_neighbour = neighbourhood->neighbours.count;
        neighbourhood->neighbours.count += cell->room;
    }
    neighbours_of(neighbourhood, cell)[cell->neighbour_count++] = other;
    cell->degree++;
    return SNUG_OK;
}

static void forget_closed(struct neighbourhood *neighbourhood, struct cell *cell)
{
    uint32_t *neighbours = neighbours_of(neighbourhood, cell), kept = 0;
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        if (is_open(&neighbourhood->cells.at[neighbours[i]]))
            neighbours[kept++] = neighbours[i];
    neighbourhood->ticks += TICKS_PER_ELEMENT * (uint64_t)cell->neighbour_count;
    cell->neighbour_count = kept;
}

static snug_status weigh(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct cell *cell = &neighbourhood->cells.at[id];
    uint64_t weight = cell->degree > MAX_SCOPE ? TOO_WIDE : cell->count;
    if (!is_open(cell))
        return SNUG_OK;
    if (weight < TOO_WIDE)
        forget_closed(neighbourhood, cell);
    for (uint32_t i = 0; weight < TOO_WIDE && i < cell->neighbour_count; i++)
        weight =
            weight >> 40
                ? TOO_WIDE
                : weight * neighbourhood->cells.at[neighbours_of(neighbourhood, cell)[i]].count;
    if (weight == cell->weight)
        return SNUG_OK;
    cell->weight = weight;
    neighbourhood->ticks += ORDER_TICKS_PER_PUSH;
    return snug_queue_push(neighbourhood->pool, &neighbourhood->queue, weight, id);
}

static snug_status join(struct neighbourhood *neighbourhood, uint32_t a, uint32_t b)
{
    struct cell *cells = neighbourhood->cells.at;
    uint32_t shorter = cells[a].neighbour_count <= cells[b].neighbour_count ? a : b;
    neighbourhood->ticks += ORDER_TICKS_PER_JOIN + cells[shorter].neighbour_count;
    for (uint32_t i = 0; i < cells[shorter].neighbour_count; i++)
        if (neighbours_of(neighbourhood, &cells[shorter])[i] == a + b - shorter)
            return SNUG_OK;
    TRY(add_neighbour(neighbourhood, &cells[a], b));
    return add_neighbour(neighbourhood, &cells[b], a);
}

static snug_status tell_neighbours(struct neighbourhood *neighbourhood, const struct cell *cell)
{
    for (uint32_t i = 0; i < cell->neighbour_count; i++) {
        uint32_t other = neighbours_of(neighbourhood, cell)[i];
        neighbourhood->cells.at[other].degree -= !is_open(cell);
        TRY(weigh(neighbourhood, other));
    }
    return SNUG_OK;
}

static snug_status eliminate(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct cell *cell = &neighbourhood->cells.at[id];
    cell->position = (uint32_t)neighbourhood->order.count;
    PUSH(neighbourhood->pool, neighbourhood->order, id);
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        for (uint32_t k = 0; k < i; k++)
            TRY(join(neighbourhood, neighbours_of(neighbourhood, cell)[i],
                     neighbours_of(neighbourhood, cell)[k]));
    return tell_neighbours(neighbourhood, cell);
}

/* Shrinks a table that is too large, by taking labels from the variable or one of its neighbours.
 * It prefers one of high degree, since that shrinks many tables. */
static snug_status narrow(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct cell *cells = neighbourhood->cells.at;
    uint32_t victim = id;
    uint64_t highest = 0;
    forget_closed(neighbourhood, &cells[id]);
    for (uint32_t i = 0; i <= cells[id].neighbour_count; i++) {
        uint32_t other =
            i < cells[id].neighbour_count ? neighbours_of(neighbourhood, &cells[id])[i] : id;
        uint64_t score =
            other ? cells[other].degree * (LEAST_NARROWING_WEIGHT +
                                           next_random(&neighbourhood->random) % NARROWING_NOISE)
                  : 0;
        if (score > highest)
            highest = score, victim = other;
    }
    cells[victim].count = neighbourhood->halves ? (cells[victim].count + 1) / 2 : 1;
    cells[id].weight = 0;
    forget_closed(neighbourhood, &cells[victim]);
    TRY(tell_neighbours(neighbourhood, &cells[victim]));
    TRY(weigh(neighbourhood, victim));
    return weigh(neighbourhood, id);
}

snug_status snug_order_neighbourhood(struct neighbourhood *neighbourhood)
{
    struct cell *cells = neighbourhood->cells.at;
    neighbourhood->neighbours.count = neighbourhood->order.count = 0;
    RESERVE(neighbourhood->pool, neighbourhood->neighbours, 1);
    FOR_EACH_OF (struct cell, cell, cells, neighbourhood->cells.count) {
        const struct variable *variable = &neighbourhood->network->variables.at[cell->variable];
        for (uint32_t i = 0; cell->count > 1 && i < variable->arc_count; i++) {
            uint32_t other = neighbourhood->cell_of[variable->arcs[i].other];
            if (other != SNUG_NONE && cells[other].count > 1)
                TRY(add_neighbour(neighbourhood, cell, other));
        }
        neighbourhood->ticks += ORDER_TICKS_PER_ARC * (uint64_t)variable->arc_count;
    }
    for (uint32_t id = 0; id < neighbourhood->cells.count; id++)
        TRY(weigh(neighbourhood, id));
    while (neighbourhood->queue.count) {
        struct queued next = snug_queue_pop(&neighbourhood->queue);
        const struct cell *cell = &cells[next.id];
        if (is_open(cell) && cell->weight == next.key)
            TRY(cell->weight <= neighbourhood->max_table || cell->degree <= 1
                    ? eliminate(neighbourhood, next.id)
                    : narrow(neighbourhood, next.id));
    }
    return SNUG_OK;
}
