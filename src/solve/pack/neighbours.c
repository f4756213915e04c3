#include "solve/pack/neighbours.h"

#include "solve/pack/tuning.h"

static snug_status list_crossing(struct pool *pool, const struct problem *problem,
                                 struct neighbour_index *index)
{
    uint64_t length = 0;
    FOR_EACH_OF (const struct piece, piece, problem->pieces, problem->piece_count)
        length += piece->end - piece->first;
    uint32_t stride = index->stride =
        (uint32_t)(length / MAX(problem->piece_count, 1) / CROSSINGS_PER_PIECE + 1);
    size_t marks = problem->section_count / stride + 1, *first;
    NEW(pool, first, marks + 2);
    FOR_EACH_OF (const struct piece, piece, problem->pieces, problem->piece_count)
        for (size_t mark = piece->first / stride + 1; mark * stride < piece->end; mark++)
            first[mark + 2]++;
    for (size_t mark = 0; mark <= marks; mark++)
        first[mark + 1] += first[mark];
    NEW(pool, index->crossing, first[marks + 1]);
    for (uint32_t p = 0; p < problem->piece_count; p++)
        for (size_t mark = problem->pieces[p].first / stride + 1;
             mark * stride < problem->pieces[p].end; mark++)
            index->crossing[first[mark + 1]++] = index->place_of[p];
    index->first_crossing = first;
    return SNUG_OK;
}

snug_status snug_index_neighbours(struct pool *pool, const struct problem *problem,
                                  struct neighbour_index *index)
{
    NEW(pool, index->pieces, problem->piece_count);
    NEW(pool, index->place_of, problem->piece_count);
    NEW(pool, index->starts, (size_t)problem->section_count + 3);
    FOR_EACH_OF (const struct piece, piece, problem->pieces, problem->piece_count)
        index->starts[piece->first + 2]++;
    for (uint32_t s = 0; s <= problem->section_count; s++)
        index->starts[s + 1] += index->starts[s];
    for (uint32_t id = 0; id < problem->item_count; id++) {
        for (uint32_t p = problem->items[id].first_piece; p < problem->items[id].end_piece; p++) {
            index->place_of[p] = index->starts[problem->pieces[p].first + 1]++;
            index->pieces[index->place_of[p]] =
                (struct neighbour){0, 0, problem->pieces[p].end, id};
        }
    }
    return list_crossing(pool, problem, index);
}

void snug_move_neighbour(struct neighbour_index *index, const struct problem *problem,
                         uint32_t item, uint64_t offset)
{
    for (uint32_t p = problem->items[item].first_piece; p < problem->items[item].end_piece; p++) {
        struct neighbour *piece = &index->pieces[index->place_of[p]];
        piece->low = offset == SNUG_UNSET ? 0 : offset + problem->pieces[p].low;
        piece->high = offset == SNUG_UNSET ? 0 : offset + problem->pieces[p].high;
    }
}

uint32_t snug_list_neighbours(const struct neighbour_index *index, const struct piece *piece,
                              uint32_t *found)
{
    uint32_t mark = piece->first / index->stride, count = 0;
    for (size_t i = index->first_crossing[mark]; i < index->first_crossing[mark + 1]; i++) {
        const struct neighbour *other = &index->pieces[found[count] = index->crossing[i]];
        count += (other->end > piece->first) & (other->high != 0);
    }
    for (uint32_t i = index->starts[(size_t)mark * index->stride]; i < index->starts[piece->end];
         i++) {
        const struct neighbour *other = &index->pieces[found[count] = i];
        count += (other->end > piece->first) & (other->high != 0);
    }
    return count;
}
