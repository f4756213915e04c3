#include "solve/strategy/sections.h"

/* The excess of a leaf that has no section. */
static const int64_t AMPLE = -((int64_t)1 << 62);

static snug_status find_extremes(const snug_choices *choices, struct sections *sections,
                                 uint64_t *most, snug_error *err)
{
    uint64_t sum = 0;
    for (size_t n = 0; n < choices->nodes.count; n++) {
        const struct choice_node *node = &choices->nodes.at[n];
        for (uint32_t s = 0; node->usages && s < node->count; s++) {
            sections->least[n] = s ? MIN(sections->least[n], node->usages[s]) : node->usages[s];
            most[n] = MAX(most[n], MIN(node->usages[s], sections->limit + 1));
        }
        sum = saturating_add(sum, most[n]);
    }
    return sum < MAX_BYTES ? SNUG_OK
                           : BAD_INPUT(err, "the nodes' largest usages add up to 2^62 or more");
}

snug_status snug_find_sections(struct pool *pool, const snug_choices *choices, uint64_t limit,
                               struct sections *sections, snug_error *err)
{
    id_vec events = {0};
    uint64_t *most, low = 0, high = 0;
    *sections = (struct sections){.limit = limit};
    NEW(pool, sections->room, choices->nodes.count);
    NEW(pool, sections->ranges, choices->nodes.count);
    NEW(pool, sections->least, choices->nodes.count);
    NEW(pool, most, choices->nodes.count);
    if (limit == SNUG_UNSET)
        return SNUG_OK;
    TRY(find_extremes(choices, sections, most, err));
    TRY(snug_sort_events(pool, choices, &events));
    for (size_t i = 0; i < events.count; i++) {
        uint32_t n = events.at[i] / 2;
        if (events.at[i] % 2) {
            sections->ranges[n].first = sections->count;
            low += sections->least[n], high += most[n];
            continue;
        }
        if (i && events.at[i - 1] % 2 && high > limit)
            sections->room[sections->count++] = (int64_t)(limit - low);
        sections->ranges[n].end = sections->count;
        low -= sections->least[n], high -= most[n];
    }
    return SNUG_OK;
}

snug_status snug_excess_create(struct pool *pool, const struct sections *sections,
                               struct excess *excess)
{
    for (excess->leaves = 1; excess->leaves < sections->count;)
        excess->leaves *= 2;
    NEW(pool, excess->nodes, (size_t)2 * excess->leaves);
    snug_excess_reset(excess, sections);
    return SNUG_OK;
}

static void pull(struct excess_node *nodes, size_t at)
{
    nodes[at].most = MAX(nodes[2 * at].most, nodes[2 * at + 1].most) + nodes[at].added;
}

void snug_excess_reset(struct excess *excess, const struct sections *sections)
{
    for (uint32_t i = 0; i < excess->leaves; i++)
        excess->nodes[excess->leaves + i] =
            (struct excess_node){i < sections->count ? -sections->room[i] : AMPLE, 0};
    for (uint32_t at = excess->leaves; --at > 0;) {
        excess->nodes[at].added = 0;
        pull(excess->nodes, at);
    }
}

void snug_excess_add(struct excess *excess, struct section_range range, int64_t bytes)
{
    struct excess_node *nodes = excess->nodes;
    uint32_t first = excess->leaves + range.first, last = excess->leaves + range.end - 1;
    if (!bytes || range.first == range.end)
        return;
    for (uint32_t low = first, high = last + 1; low < high; low /= 2, high /= 2) {
        if (low & 1)
            nodes[low].most += bytes, nodes[low].added += bytes, low++;
        if (high & 1)
            high--, nodes[high].most += bytes, nodes[high].added += bytes;
    }
    for (first /= 2, last /= 2; first; first /= 2, last /= 2) {
        pull(nodes, first);
        if (last != first)
            pull(nodes, last);
    }
}

/* Climbs the tree from both ends of the range, taking in the siblings that lie between them. */
int64_t snug_excess_within(const struct excess *excess, struct section_range range)
{
    const struct excess_node *nodes = excess->nodes;
    uint32_t low = excess->leaves + range.first, high = excess->leaves + range.end - 1;
    int64_t left = nodes[low].most, right = nodes[high].most;
    while (low > 1) {
        bool are_apart = low / 2 != high / 2;
        if (are_apart && !(low & 1))
            left = MAX(left, nodes[low + 1].most);
        if (are_apart && high & 1)
            right = MAX(right, nodes[high - 1].most);
        low /= 2, high /= 2;
        left += nodes[low].added, right += nodes[high].added;
    }
    return MAX(left, right);
}

uint32_t snug_fullest_section(const struct excess *excess)
{
    size_t at = 1;
    while (at < excess->leaves)
        at = 2 * at + (excess->nodes[2 * at + 1].most > excess->nodes[2 * at].most);
    return (uint32_t)(at - excess->leaves);
}
