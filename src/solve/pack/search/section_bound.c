/* A section's unplaced bytes all go above the lowest floor of its occupants. So at least one
 * occupant, the witness, must have a floor low enough to leave room for them. The last witness is
 * tried first, since it usually still holds. */
#include "solve/pack/search/state.h"

static bool is_low_enough(const struct search *search, uint32_t entry, int64_t highest)
{
    const struct search_tables *tables = search->tables;
    return search->floor[tables->occupants[entry]] <=
           highest - (tables->occupant_lows ? tables->occupant_lows[entry] : 0);
}

static bool find_witness(struct search *search, uint32_t section, int64_t highest)
{
    const struct search_tables *tables = search->tables;
    uint32_t first = tables->first_occupant[section], end = tables->first_occupant[section + 1];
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
    const struct search_tables *tables = search->tables;
    for (uint32_t entry = tables->first_occupant[section];
         entry < tables->first_occupant[section + 1]; entry++)
        if (search->floor[tables->occupants[entry]] != NEVER)
            require_bound(search, tables->occupants[entry],
                          highest + 1 - (tables->occupant_lows ? tables->occupant_lows[entry] : 0));
}

snug_status snug_check_sections(struct search *search, uint32_t first, uint32_t end)
{
    if (!(search->techniques & SECTION_BOUND) || first >= end)
        return SNUG_OK;
    int64_t top = (int64_t)round_up((uint64_t)search->capacity, search->tables->problem->rounding);
    search->ticks -= end - first;
    for (uint32_t s = first; s < end; s++) {
        int64_t highest = top - search->unplaced[s];
        if (!is_low_enough(search, search->witness[s], highest) && search->unplaced[s] &&
            !find_witness(search, s, highest)) {
            blame_section(search, s, highest);
            search->counts.section_prunes++;
            return SNUG_NO_FIT;
        }
    }
    return SNUG_OK;
}
