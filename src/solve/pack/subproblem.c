#include "solve/pack/subproblem.h"

snug_status snug_subproblem(struct pool *pool, const struct problem *whole, const uint32_t *ids,
                            uint32_t count, struct problem *part)
{
    uint64_t *times;
    size_t pieces = 0;
    for (uint32_t i = 0; i < count; i++)
        pieces += whole->items[ids[i]].end_piece - whole->items[ids[i]].first_piece;
    *part = (struct problem){.item_count = count, .rounding = whole->rounding, .step = whole->step};
    NEW(pool, part->items, count);
    NEW(pool, part->pieces, pieces);
    NEW(pool, times, 2 * pieces);
    for (uint32_t i = 0; i < count; i++) {
        const struct item *original = &whole->items[ids[i]];
        struct item *item = &part->items[i];
        *item = *original;
        item->first_piece = part->piece_count;
        for (uint32_t p = original->first_piece; p < original->end_piece; p++) {
            times[2 * (size_t)part->piece_count] = whole->pieces[p].first;
            times[2 * (size_t)part->piece_count + 1] = whole->pieces[p].end;
            part->pieces[part->piece_count++] = whole->pieces[p];
        }
        item->end_piece = part->piece_count;
        part->pinned_count += item->pin != SNUG_UNSET;
    }
    TRY(snug_cut_sections(pool, part, times));
    snug_release(pool, times);
    NEW(pool, part->load, part->section_count + 1);
    snug_measure_load(part);
    return SNUG_OK;
}
