/* Chooses the next item to place: one with the lowest floor, in the section with the least room. */
#include "solve/pack/search/state.h"
#include "solve/pack/tuning.h"

/* A rank is the bits of a double, so adding to its exponent multiplies it. */
#define DOUBLING ((uint64_t)1 << 52)
/* Above the rank of any item that is free to move, with room left for bonuses. */
#define PINNED_RANK (2000 * DOUBLING)

enum {
    RANK_BY_SPAN,
    RANK_BY_AREA,
    RANK_BY_SIZE,
    RANK_BY_DURATION,
    RANK_KINDS
};

/* A run of sections that the candidates live in, and the fullest of them. */
struct valley {
    uint32_t first, end, fullest;
};

static size_t list_lowest(struct search *search, uint32_t *candidates)
{
    size_t end = search->tables->problem->item_count, count = 0;
    int64_t lowest = search->scans->least(search->open, end);
    for (size_t at = 0; (at += search->scans->find(search->open + at, end - at, lowest)) < end;
         at++)
        candidates[count++] = (uint32_t)at;
    search->ticks -= (int64_t)(end / SCANNED_VALUES_PER_TICK + TICKS_PER_CANDIDATE * count);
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
        search->ticks -= (end - first) / SCANNED_VALUES_PER_TICK;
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
    search->counts.flush_bonuses += best_rank > search->rank[best];
    return best;
}

static double base_rank_of(const struct item *item, uint64_t kind)
{
    double span = item->end - item->first, size = (double)item->size;
    return kind == RANK_BY_SPAN   ? span
           : kind == RANK_BY_AREA ? span * size
           : kind == RANK_BY_SIZE ? size
                                  : (double)item->duration;
}

/* No one ranking suits every problem, so each restart takes another, with noise. */
void snug_rank_afresh(struct search *search)
{
    const struct problem *problem = search->tables->problem;
    uint64_t turn = search->restarts + search->seed;
    search->flush_bonus = search->techniques & FLUSH
                              ? DOUBLING * FLUSH_DOUBLINGS[turn % COUNT_OF(FLUSH_DOUBLINGS)]
                              : 0;
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &search->items[i];
        double noise = (double)(RANK_NOISE_BASE + next_random(&search->random) % RANK_NOISE_RANGE);
        search->rank[i] = bits_of(base_rank_of(item, turn % RANK_KINDS) * noise);
        if (item->pin != SNUG_UNSET)
            search->rank[i] = PINNED_RANK;
    }
}
