/* The order of elimination: always the variable with the smallest table. */
#include "solve/strategy/neighbourhood.h"

static const uint64_t TOO_WIDE = (uint64_t)1 << 62;

static bool is_open(const struct cell *cell)
{
    return cell->position == SNUG_NONE && cell->count > 1;
}

static snug_status add_neighbour(struct patch *patch, struct cell *cell, uint32_t other)
{
    if (cell->neighbour_count == cell->room) {
        cell->room = 2 * cell->room + 4;
        RESERVE(patch->pool, patch->neighbours, patch->neighbours.count + cell->room);
        memmove(patch->neighbours.at + patch->neighbours.count, neighbours_of(patch, cell),
                cell->neighbour_count * sizeof other);
        cell->first_neighbour = patch->neighbours.count;
        patch->neighbours.count += cell->room;
    }
    neighbours_of(patch, cell)[cell->neighbour_count++] = other;
    cell->degree++;
    return SNUG_OK;
}

static void forget_closed(struct patch *patch, struct cell *cell)
{
    uint32_t *neighbours = neighbours_of(patch, cell), kept = 0;
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        if (is_open(&patch->cells.at[neighbours[i]]))
            neighbours[kept++] = neighbours[i];
    patch->ticks += 2 * (uint64_t)cell->neighbour_count;
    cell->neighbour_count = kept;
}

static snug_status weigh(struct patch *patch, uint32_t id)
{
    struct cell *cell = &patch->cells.at[id];
    uint64_t weight = cell->degree > MAX_SCOPE ? TOO_WIDE : cell->count;
    if (!is_open(cell))
        return SNUG_OK;
    if (weight < TOO_WIDE)
        forget_closed(patch, cell);
    for (uint32_t i = 0; weight < TOO_WIDE && i < cell->neighbour_count; i++)
        weight =
            weight >> 40 ? TOO_WIDE : weight * patch->cells.at[neighbours_of(patch, cell)[i]].count;
    if (weight == cell->weight)
        return SNUG_OK;
    cell->weight = weight;
    patch->ticks += 60;
    return snug_queue_push(patch->pool, &patch->queue, weight, id);
}

static snug_status join(struct patch *patch, uint32_t a, uint32_t b)
{
    struct cell *cells = patch->cells.at;
    uint32_t shorter = cells[a].neighbour_count <= cells[b].neighbour_count ? a : b;
    patch->ticks += 4 + cells[shorter].neighbour_count;
    for (uint32_t i = 0; i < cells[shorter].neighbour_count; i++)
        if (neighbours_of(patch, &cells[shorter])[i] == a + b - shorter)
            return SNUG_OK;
    TRY(add_neighbour(patch, &cells[a], b));
    return add_neighbour(patch, &cells[b], a);
}

static snug_status tell_neighbours(struct patch *patch, const struct cell *cell)
{
    for (uint32_t i = 0; i < cell->neighbour_count; i++) {
        uint32_t other = neighbours_of(patch, cell)[i];
        patch->cells.at[other].degree -= !is_open(cell);
        TRY(weigh(patch, other));
    }
    return SNUG_OK;
}

static snug_status eliminate(struct patch *patch, uint32_t id)
{
    struct cell *cell = &patch->cells.at[id];
    cell->position = (uint32_t)patch->order.count;
    PUSH(patch->pool, patch->order, id);
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        for (uint32_t k = 0; k < i; k++)
            TRY(join(patch, neighbours_of(patch, cell)[i], neighbours_of(patch, cell)[k]));
    return tell_neighbours(patch, cell);
}

/* Of a variable and its neighbours, one with many neighbours gives way. */
static snug_status narrow(struct patch *patch, uint32_t id)
{
    struct cell *cells = patch->cells.at;
    uint32_t victim = id;
    uint64_t highest = 0;
    forget_closed(patch, &cells[id]);
    for (uint32_t i = 0; i <= cells[id].neighbour_count; i++) {
        uint32_t other = i < cells[id].neighbour_count ? neighbours_of(patch, &cells[id])[i] : id;
        uint64_t score = other ? cells[other].degree * (16 + next_random(&patch->random) % 48) : 0;
        if (score > highest)
            highest = score, victim = other;
    }
    cells[victim].count = patch->halves ? (cells[victim].count + 1) / 2 : 1;
    cells[id].weight = 0;
    forget_closed(patch, &cells[victim]);
    TRY(tell_neighbours(patch, &cells[victim]));
    TRY(weigh(patch, victim));
    return weigh(patch, id);
}

snug_status snug_order_patch(struct patch *patch)
{
    struct cell *cells = patch->cells.at;
    patch->neighbours.count = patch->order.count = 0;
    RESERVE(patch->pool, patch->neighbours, 1);
    FOR_EACH_OF (struct cell, cell, cells, patch->cells.count) {
        const struct variable *variable = &patch->network->variables.at[cell->variable];
        for (uint32_t i = 0; cell->count > 1 && i < variable->arc_count; i++) {
            uint32_t other = patch->cell_of[variable->arcs[i].other];
            if (other != SNUG_NONE && cells[other].count > 1)
                TRY(add_neighbour(patch, cell, other));
        }
        patch->ticks += 6 * (uint64_t)variable->arc_count;
    }
    for (uint32_t id = 0; id < patch->cells.count; id++)
        TRY(weigh(patch, id));
    while (patch->queue.count) {
        struct queued next = snug_queue_pop(&patch->queue);
        const struct cell *cell = &cells[next.id];
        if (is_open(cell) && cell->weight == next.key)
            TRY(cell->weight <= patch->max_table || cell->degree <= 1 ? eliminate(patch, next.id)
                                                                      : narrow(patch, next.id));
    }
    return SNUG_OK;
}
