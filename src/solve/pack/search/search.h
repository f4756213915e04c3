/* The complete search: finds a packing within a capacity, or proves that there is none.
 *
 * It builds from the bottom up, as in Moffitt, "MiniMalloc: A Lightweight Memory Allocator for
 * Hardware-Accelerated Machine Learning" (ASPLOS 2023). Each item has a floor, the lowest offset
 * still open to it. Its neighbours are the items that overlap it in time. A step puts one item on
 * its floor, below all its unplaced neighbours, which raises their floors.
 *
 *       3 ------------ capacity      Placing a raises b's floor to 2. b and c need 3 bytes
 *       2   bbbbb                    together, and still fit because c's floor is 0. If
 *       1 aaaa ccccc                 c's floor were raised too, their section would have
 *       0 aaaa ccccc                 too little room.
 *
 * When the floors leave a section too little room, the search works out which floors are to blame,
 * and jumps back to the last step that raised one of them. That step's item must then *wait*: it
 * cannot be placed until one of the blamed neighbours is, and so lies above it. The floors are
 * remembered as a nogood. Backjumping and learning follow SAT solvers (Marques-Silva and Sakallah,
 * "GRASP", 1999). */
#ifndef SNUG_SOLVE_PACK_SEARCH_SEARCH_H
#define SNUG_SOLVE_PACK_SEARCH_SEARCH_H

#include "base/race.h"
#include "base/techniques.h"
#include "solve/pack/counts.h"
#include "solve/pack/search/tables.h"

struct search;

/* No offset will be below `base`. */
snug_status snug_search_create(struct pool *pool, const struct search_tables *tables, uint64_t base,
                               unsigned techniques, uint64_t seed, struct search **created);

/* Sets the capacity. Nogoods are kept as long as it does not rise. */
void snug_search_aim(struct search *search, uint64_t capacity);

/* Resumes the search, subtracts its work from `ticks`, and adds to `counts`. Returns SNUG_OK,
 * SNUG_OUT_OF_BUDGET or SNUG_NO_FIT, which is a proof if the tables say `is_layered`. After SNUG_OK
 * or SNUG_NO_FIT, set a new capacity. */
snug_status snug_search_run(struct search *search, int64_t *ticks, const struct worker *worker,
                            struct search_counts *counts);

/* After SNUG_OK. */
const uint64_t *snug_search_offsets(const struct search *search);

/* After SNUG_NO_FIT: for each item, whether the proof needed it. */
const bool *snug_search_culprits(const struct search *search);

#endif
