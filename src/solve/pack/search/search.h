/* The complete search: finds a packing within a capacity, or proves that there is none.
 *
 * It builds from the bottom up. Each item has a floor, the lowest offset still open to it. A step
 * puts one item on its floor, below all its unplaced neighbours, which raises theirs. When the
 * floors leave a section too little room, the search works out which floors were to blame and jumps
 * back to the last step that raised one of them. That item must then wait for, and rest on, one of
 * the few neighbours to blame; and the floors are remembered as a nogood. */
#ifndef SNUG_SOLVE_PACK_SEARCH_SEARCH_H
#define SNUG_SOLVE_PACK_SEARCH_SEARCH_H

#include "base/race.h"
#include "base/techniques.h"
#include "solve/pack/search/board.h"

struct search;

/* No offset will be below `base`. */
snug_status snug_search_create(struct pool *pool, const struct board *board, uint64_t base,
                               unsigned techniques, uint64_t seed, struct search **created);

/* What was learnt is kept as long as the capacity does not rise. */
void snug_search_aim(struct search *search, uint64_t capacity);

/* Goes on from where it stopped, and takes its work off `ticks`. SNUG_OK, SNUG_OUT_OF_BUDGET or
 * SNUG_NO_FIT, which is a proof if the board is layered. After the first and the last, aim anew. */
snug_status snug_search_run(struct search *search, int64_t *ticks, const struct worker *worker);

/* After SNUG_OK. */
const uint64_t *snug_search_offsets(const struct search *search);

/* After SNUG_NO_FIT: for each item, whether the proof needed it. */
const bool *snug_search_culprits(const struct search *search);

#endif
