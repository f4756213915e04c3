/* Counters of the packer's work, for the dump. Each worker keeps its own, and the calling thread
 * adds them up. */
#ifndef SNUG_SOLVE_PACK_COUNTS_H
#define SNUG_SOLVE_PACK_COUNTS_H

#include <stdint.h>

struct search_counts {
    uint64_t windows;       /* Windows whose core was searched. */
    uint64_t ejections;     /* Runs of the ejection chains. */
    uint64_t peeled;        /* Items that were put at the bottom without a search. */
    uint64_t placements;    /* Steps of the search, including those undone later. */
    uint64_t flush_bonuses; /* Placements of an item that lined up with its valley's side. */
    uint64_t conflicts, section_prunes, nogoods, restarts;
};

/* Adds `part` to `sum` and clears it. */
static inline void move_counts(struct search_counts *sum, struct search_counts *part)
{
    sum->windows += part->windows;
    sum->ejections += part->ejections;
    sum->peeled += part->peeled;
    sum->placements += part->placements;
    sum->flush_bonuses += part->flush_bonuses;
    sum->conflicts += part->conflicts;
    sum->section_prunes += part->section_prunes;
    sum->nogoods += part->nogoods;
    sum->restarts += part->restarts;
    *part = (struct search_counts){0};
}

#endif
