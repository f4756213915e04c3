/* How a tensor is laid out on a mesh of devices, and the cheapest way to convert between layouts.
 *
 * Along each mesh axis a tensor is split (S), broadcast (B) or a partial sum (P). This is the SBP
 * notation of Yuan et al., "OneFlow: Redesign the Distributed Deep Learning Framework from Scratch"
 * (2021). On two devices, the vector [1 2 3 4] may be:
 *
 *             device 0     device 1
 *     S(0)    [1 2]        [3 4]          each has a slice of dimension 0
 *     B       [1 2 3 4]    [1 2 3 4]      each has all of it
 *     P       [1 0 2 1]    [0 2 1 3]      it is the sum of what they have
 *
 * One conversion, a hop, changes the layout along one mesh axis. A route is a sequence of hops.
 *
 *     from \ to    S                 B             P
 *     S            all-to-all        all-gather    (by way of B)
 *     B            local-slice                     keep-on-first
 *     P            reduce-scatter    all-reduce
 */
#ifndef SNUG_TRANSFORM_SHARD_LAYOUTS_H
#define SNUG_TRANSFORM_SHARD_LAYOUTS_H

#include <string.h>

#include "base/arith.h"
#include "ir/target/target.h"
#include "ops/signatures.h"
#include "snugfit/devices.h"

enum {
    CONVERSION_KINDS = SNUG_KEEP_ON_FIRST + 1,
    /* On each axis, a route passes only through the layout of its start, that of its
     * end, or broadcast. That makes 3 x 3 x 3 layouts. */
    MAX_STOPS = 27
};

/* An axis that the caller did not give has one device. */
struct mesh {
    uint32_t sizes[MAX_MESH_AXES];
    size_t axis_count;
    snug_link_spec links[MAX_MESH_AXES];
    double memory_rate;
};

struct mesh_layout {
    sbp on[MAX_MESH_AXES];
};

#define WHOLE ((struct mesh_layout){{SBP_BROADCAST, SBP_BROADCAST, SBP_BROADCAST}})

typedef VEC(struct mesh_layout) layout_vec;

static inline bool same_layout(struct mesh_layout a, struct mesh_layout b)
{
    return memcmp(a.on, b.on, sizeof a.on) == 0;
}

static inline uint64_t device_count(const struct mesh *mesh)
{
    return saturating_mul((uint64_t)mesh->sizes[0] * mesh->sizes[1], mesh->sizes[2]);
}

/* The number of distinct shards. */
static inline uint64_t parts_of(const struct mesh *mesh, struct mesh_layout layout)
{
    uint64_t parts = 1;
    for (size_t axis = 0; axis < MAX_MESH_AXES; axis++)
        parts *= layout.on[axis] >= 0 ? mesh->sizes[axis] : 1;
    return parts;
}

static inline uint64_t shard_bytes(const struct mesh *mesh, uint64_t bytes,
                                   struct mesh_layout layout)
{
    return bytes / parts_of(mesh, layout);
}

bool snug_splits_evenly(const struct mesh *mesh, const struct tensor *tensor,
                        struct mesh_layout layout);

struct hop {
    snug_conversion_kind kind;
    uint32_t axis;
    struct mesh_layout to;
    uint64_t sent;
    double seconds;
};

struct route {
    struct hop hops[MAX_STOPS];
    size_t count;
    double seconds;
};

/* Both layouts must split the tensor evenly. There is always a route. */
void snug_find_route(const struct mesh *mesh, const struct tensor *tensor, struct mesh_layout from,
                     struct mesh_layout to, struct route *route);

/* The name of each kind of conversion, such as "all-gather". */
extern const char *const snug_conversion_words[CONVERSION_KINDS];

/* A layout as text, such as "S(1)" or "S(0),B". */
struct layout_name {
    char text[28];
};

struct layout_name snug_layout_name(const struct mesh *mesh, struct mesh_layout layout);

#endif
