/* A scene is a memory layout, ready to draw. Each memory has a chart, its lane, in which a buffer
 * is a box: time runs right and addresses up. A report shows two scenes, before and after. */
#ifndef SNUG_REPORT_PAGE_SCENE_H
#define SNUG_REPORT_PAGE_SCENE_H

#include "formats/model.h"

/* What a box's colour stands for. web/data.js and picture.c list these in the same order. */
enum look {
    LOOK_PLAIN,
    LOOK_PERSISTENT,
    LOOK_GRADIENT,
    LOOK_RECOMPUTED,
    LOOK_COPY,
    LOOK_SCRATCH,
    LOOK_COUNT
};

/* One for each buffer, in their order; but a buffer with gaps has one for each part. */
struct scene_box {
    uint32_t buffer, memory;
    uint64_t lower, upper; /* From the scene's origin. */
    uint64_t offset, size;
    enum look look;
};

/* Where a memory is drawn: many fixed memories share one lane. */
struct memory_place {
    const char *name;
    uint32_t lane;
    uint64_t base;
};

/* A point on the curve of live bytes, which holds until the next. Shared bytes count once. */
struct level {
    uint64_t time, bytes;
};

struct scene_lane {
    const char *name;
    uint64_t size;
    uint64_t capacity; /* Or SNUG_UNSET. */
    bool is_remainder; /* The capacity is what a reserve or other memories leave. */
    VEC(struct level) curve;
    struct level peak;
};

struct scene {
    const char *label;     /* NULL if there is no such scene. */
    const snug_plan *plan; /* Whose steps it shows; NULL for a layout of another graph. */
    const snug_buffer *buffers;
    size_t buffer_count;
    bool is_own; /* The layout that the input comes with. */
    uint64_t bytes;
    int64_t origin;
    uint64_t span;
    VEC(struct scene_box) boxes;
    VEC(struct scene_lane) lanes;
    struct memory_place *places;
    size_t memory_count;
    struct level peak;
    uint32_t peak_lane; /* SNUG_NONE if the peak is the summary's, of the whole plan. */
};

struct scenes {
    struct scene after, before;
};

snug_status snug_build_scenes(struct pool *pool, const snug_model *model, const snug_plan *plan,
                              const snug_plan *own, struct scenes *scenes);

/* Fills in the curve and the peak of one lane. */
snug_status snug_trace_curve(struct pool *pool, struct scene *scene, uint32_t lane);

static inline uint64_t address_of(const struct scene *scene, const struct scene_box *box)
{
    return scene->places[box->memory].base + box->offset;
}

static inline bool shows_in(const struct scene *scene, const struct scene_box *box, uint32_t lane)
{
    return scene->places[box->memory].lane == lane && box->size && box->lower < box->upper;
}

#endif
