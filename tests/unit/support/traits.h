/* Counts what random trials really had in them, so that a generator cannot go quiet unnoticed. */
#ifndef TESTS_SUPPORT_TRAITS_H
#define TESTS_SUPPORT_TRAITS_H

#include "support/testing.h"

struct traits_seen {
    uint64_t with[64]; /* For each trait: those that a plan had together with it. */
};

void note_traits(struct traits_seen *seen, const snug_graph *graph, const snug_options *options,
                 const snug_plan *plan);

/* With `in_pairs`, also every two that do not exclude each other. */
void require_every_trait(const struct traits_seen *seen, bool in_pairs);

#endif
