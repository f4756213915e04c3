/* How long a buffer may idle in fast memory, and when its prefetch starts. */
#include "schedule/tier/xla/assigner.h"

static double seconds_between(const snug_stretch *stretch, uint32_t start)
{
    return start < stretch->use ? stretch->elapsed[stretch->use] - stretch->elapsed[start + 1] : 0;
}

bool snug_xla_may_stay(const snug_tiering *tiering, const snug_stretch *stretch)
{
    if (tiering->may_stay)
        return tiering->may_stay(tiering->context, stretch);
    return tiering->picker == SNUG_PICKER_COUNT
               ? stretch->use - stretch->since <= tiering->max_overlap
               : seconds_between(stretch, stretch->since) <
                     tiering->max_overlap * stretch->copy_seconds;
}

uint32_t snug_xla_pick_start(const snug_tiering *tiering, const snug_stretch *stretch,
                             uint32_t attempt)
{
    if (tiering->pick_start)
        return tiering->pick_start(tiering->context, stretch, attempt);
    bool counts = tiering->picker == SNUG_PICKER_COUNT;
    uint32_t low = stretch->since, high = stretch->use;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (counts
                ? stretch->use - middle <= tiering->max_overlap
                : seconds_between(stretch, middle) <= tiering->max_overlap * stretch->copy_seconds)
            high = middle;
        else
            low = middle + 1;
    }
    uint32_t start = low + attempt;
    bool is_early_enough =
        start < stretch->use &&
        (counts ? stretch->use - start > tiering->min_overlap
                : seconds_between(stretch, start) >=
                      tiering->min_overlap * stretch->copy_seconds - stretch->saved_seconds);
    return is_early_enough ? start : SNUG_NONE;
}
