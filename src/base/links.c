#include "base/links.h"

snug_status snug_group_links(struct pool *pool, struct pool *scratch, const link_vec *links,
                             size_t key_count, struct ids **lists)
{
    uint32_t *all;
    size_t *next;
    NEW(pool, all, links->count);
    NEW(scratch, *lists, key_count);
    NEW(scratch, next, key_count);
    for (size_t i = 0; i < links->count; i++)
        (*lists)[links->at[i].key].count++;
    for (size_t key = 0, first = 0; key < key_count; first += (*lists)[key++].count) {
        (*lists)[key].at = all + first;
        next[key] = first;
    }
    for (size_t i = 0; i < links->count; i++)
        all[next[links->at[i].key]++] = links->at[i].id;
    snug_release(scratch, next);
    return SNUG_OK;
}
