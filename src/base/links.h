/* Groups (key, id) pairs into one list of ids for each key. */
#ifndef SNUG_BASE_LINKS_H
#define SNUG_BASE_LINKS_H

#include "base/pool.h"

struct ids {
    const uint32_t *at;
    size_t count;
};

struct link {
    uint32_t key, id;
};

typedef VEC(struct link) link_vec;

/* `lists` has an entry for each key, and comes from `scratch`; the ids in it come from `pool`. */
snug_status snug_group_links(struct pool *pool, struct pool *scratch, const link_vec *links,
                             size_t key_count, struct ids **lists);

#endif
