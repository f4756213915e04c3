/* A part of a tensor: one range along each axis. Axes past the tensor's rank are [0, 1). */
#ifndef SNUG_OPS_BOX_H
#define SNUG_OPS_BOX_H

#include "base/arith.h"

enum {
    BOX_AXES = 4,
    NO_AXIS = -1
};

struct box {
    int32_t low[BOX_AXES], high[BOX_AXES];
};

#define NO_BOX ((struct box){{0}, {0}})

static inline int32_t box_extent(const struct box *box, int axis)
{
    return box->high[axis] - box->low[axis];
}

static inline bool box_is_empty(const struct box *box)
{
    return box->high[0] <= box->low[0];
}

static inline uint64_t box_elements(const struct box *box)
{
    uint64_t elements = 1;
    for (int axis = 0; axis < BOX_AXES; axis++)
        elements *= (uint64_t)box_extent(box, axis);
    return elements;
}

static inline bool boxes_equal(const struct box *a, const struct box *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static inline void box_include(struct box *hull, const struct box *box)
{
    if (box_is_empty(hull))
        *hull = *box;
    for (int axis = 0; axis < BOX_AXES && !box_is_empty(box); axis++) {
        hull->low[axis] = MIN(hull->low[axis], box->low[axis]);
        hull->high[axis] = MAX(hull->high[axis], box->high[axis]);
    }
}

static inline struct box box_common(const struct box *a, const struct box *b)
{
    struct box common;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        common.low[axis] = MAX(a->low[axis], b->low[axis]);
        common.high[axis] = MIN(a->high[axis], b->high[axis]);
        if (common.high[axis] <= common.low[axis])
            return NO_BOX;
    }
    return common;
}

static inline bool box_contains(const struct box *outer, const struct box *inner)
{
    struct box common = box_common(outer, inner);
    return boxes_equal(&common, inner);
}

/* NO_AXIS unless they differ along exactly one. */
static inline int only_differing_axis(const struct box *a, const struct box *b)
{
    int found = NO_AXIS;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        if (a->low[axis] == b->low[axis] && a->high[axis] == b->high[axis])
            continue;
        if (found != NO_AXIS)
            return NO_AXIS;
        found = axis;
    }
    return found;
}

/* Where `part` starts among the row-major elements of `whole`, and how many elements one step along
 * the cut axis covers. False unless `part` is a proper, contiguous run of them. */
static inline bool box_find_run(const struct box *part, const struct box *whole, uint64_t *start,
                                uint64_t *step)
{
    int cut = only_differing_axis(part, whole);
    if (cut == NO_AXIS)
        return false;
    *step = 1;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        if (axis < cut && box_extent(whole, axis) > 1)
            return false;
        *step *= axis > cut ? (uint64_t)box_extent(whole, axis) : 1;
    }
    *start = (uint64_t)(part->low[cut] - whole->low[cut]) * *step;
    return true;
}

#endif
