/* Which item to place next: one with the lowest floor, in the section with the least room. */
#include "solve/pack/search/state.h"

/* A rank is the bits of a double, so adding to its exponent multiplies it. */
#define DOUBLING ((uint64_t)1 << 52)

/* A run of sections that the candidates live in, and the fullest of them. */
struct valley {
    uint32_t first, end, fullest;
};

static size_t list_lowest(struct search *search, uint32_t *candidates)
{
    size_t end = search->board->problem->item_count, count = 0;
    int64_t lowest = search->scans->least(search->open, end);
    for (size_t at = 0; (at += search->scans->find(search->open + at, end - at, lowest)) < end;
         at++)
        candidates[count++] = (uint32_t)at;
    search->ticks -= (int64_t)(end / 4 + 4 * count);
    return count;
}

static struct valley fullest_valley(struct search *search, const uint32_t *candidates, size_t count)
{
    struct valley fullest = {0};
    int64_t most = -1;
    for (size_t i = 0; i < count;) {
        uint32_t first = search->items[candidates[i]].first, end = first;
        for (; i < count && search->items[candidates[i]].first <= end; i++)
            end = MAX(end, search->items[candidates[i]].end);
        const int64_t *unplaced = search->unplaced + first;
        int64_t bytes = search->scans->greatest(unplaced, end - first);
        search->ticks -= (end - first) / 4;
        if (bytes > most) {
            most = bytes;
            fullest = (struct valley){
                first, end, first + (uint32_t)search->scans->find(unplaced, end - first, bytes)};
        }
    }
    return fullest;
}

uint32_t snug_choose_placement(struct search *search)
{
    uint32_t *candidates = search->marked.at, best = SNUG_NONE;
    size_t count = list_lowest(search, candidates);
    struct valley valley = fullest_valley(search, candidates, count);
    uint64_t best_rank = 0;
    for (size_t i = 0; i < count; i++) {
        const struct item *item = &search->items[candidates[i]];
        if (search->techniques & TIGHTEST_FIRST &&
            (item->first > valley.fullest || item->end <= valley.fullest))
            continue;
        /* An item that is flush with the valley's side leaves no sliver that nothing fits. */
        uint64_t flush = (uint64_t)(item->first == valley.first) + (item->end == valley.end);
        uint64_t rank = search->rank[candidates[i]] + flush * search->flush_bonus;
        if (rank >= best_rank) {
            best = candidates[i];
            best_rank = rank;
        }
    }
    return best;
}

static double worth_of(const struct item *item, uint64_t way)
{
    double span = item->end - item->first, size = (double)item->size;
    return way == 0 ? span : way == 1 ? span * size : way == 2 ? size : (double)item->duration;
}

/* No one ranking suits every problem, so each restart takes another, with noise. */
void snug_rank_afresh(struct search *search)
{
    static const uint64_t BONUSES[] = {2 * DOUBLING, DOUBLING, 6 * DOUBLING};
    const struct problem *problem = search->board->problem;
    uint64_t turn = search->restarts + search->seed;
    search->flush_bonus = search->techniques & FLUSH ? BONUSES[turn % COUNT_OF(BONUSES)] : 0;
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &search->items[i];
        double noise = (double)(1024 + next_random(&search->random) % 640);
        search->rank[i] = bits_of(worth_of(item, turn % 4) * noise);
        if (item->pin != SNUG_UNSET)
            search->rank[i] = 2000 * DOUBLING;
    }
}
