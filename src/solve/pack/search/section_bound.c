/* A section's unplaced bytes all go above the lowest floor of its tenants. So one tenant, the
 * witness, must have a floor low enough to leave room for them. */
#include "solve/pack/search/state.h"

static bool is_low_enough(const struct search *search, uint32_t entry, int64_t highest)
{
    const struct board *board = search->board;
    return search->floor[board->tenants[entry]] <=
           highest - (board->tenant_lows ? board->tenant_lows[entry] : 0);
}

static bool find_witness(struct search *search, uint32_t section, int64_t highest)
{
    const struct board *board = search->board;
    uint32_t first = board->first_tenant[section], end = board->first_tenant[section + 1];
    for (uint32_t entry = end; entry-- > first;) {
        if (is_low_enough(search, entry, highest)) {
            search->witness[section] = entry;
            search->ticks -= end - entry;
            return true;
        }
    }
    search->ticks -= end - first;
    return false;
}

static void blame_section(struct search *search, uint32_t section, int64_t highest)
{
    const struct board *board = search->board;
    for (uint32_t entry = board->first_tenant[section]; entry < board->first_tenant[section + 1];
         entry++)
        if (search->floor[board->tenants[entry]] != NEVER)
            require_bound(search, board->tenants[entry],
                          highest + 1 - (board->tenant_lows ? board->tenant_lows[entry] : 0));
}

snug_status snug_check_sections(struct search *search, uint32_t first, uint32_t end)
{
    if (!(search->techniques & SECTION_BOUND) || first >= end)
        return SNUG_OK;
    int64_t top = (int64_t)round_up((uint64_t)search->capacity, search->board->problem->rounding);
    search->ticks -= end - first;
    for (uint32_t s = first; s < end; s++) {
        int64_t highest = top - search->unplaced[s];
        if (!is_low_enough(search, search->witness[s], highest) && search->unplaced[s] &&
            !find_witness(search, s, highest)) {
            blame_section(search, s, highest);
            return SNUG_NO_FIT;
        }
    }
    return SNUG_OK;
}
