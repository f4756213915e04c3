/* How a tensor lies on a mesh, and the cheapest conversions from one layout to another. */
#ifndef SNUG_TRANSFORM_SHARD_LAYOUTS_H
#define SNUG_TRANSFORM_SHARD_LAYOUTS_H

#include "ir/target/target.h"
#include "ops/signatures.h"
#include "snugfit/devices.h"

enum {
    CONVERSION_KINDS = SNUG_KEEP_ON_FIRST + 1,
    /* A route passes only layouts that are, on each axis, its start's, its end's or broadcast. */
    MAX_STOPS = 9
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

#define WHOLE ((struct mesh_layout){{SBP_BROADCAST, SBP_BROADCAST}})

typedef VEC(struct mesh_layout) layout_vec;

static inline bool same_layout(struct mesh_layout a, struct mesh_layout b)
{
    return a.on[0] == b.on[0] && a.on[1] == b.on[1];
}

/* Into how many parts it splits the tensor. */
static inline uint64_t parts_of(const struct mesh *mesh, struct mesh_layout layout)
{
    return (uint64_t)(layout.on[0] >= 0 ? mesh->sizes[0] : 1) *
           (layout.on[1] >= 0 ? mesh->sizes[1] : 1);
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

/* Such as "all-gather". */
extern const char *const snug_conversion_words[CONVERSION_KINDS];

/* Such as "S(1)" or "S(0),B". */
struct layout_name {
    char text[20];
};

struct layout_name snug_layout_name(const struct mesh *mesh, struct mesh_layout layout);

#endif
