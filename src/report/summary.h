/* The one screen that says how a plan came out. */
#ifndef SNUG_REPORT_SUMMARY_H
#define SNUG_REPORT_SUMMARY_H

#include "formats/model.h"

snug_status snug_write_summary(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                               struct out *out);

struct live {
    id_vec buffers;
    VEC(uint64_t) bytes;
    const char **roles; /* For each of the plan's buffers: what it is to the step at the peak. */
    uint64_t total, weights; /* Weights are in the total, but not in the list. */
};

snug_status snug_list_live(struct pool *pool, const snug_model *model, const snug_plan *plan,
                           struct live *live);

/* Bytes outside the arena. */
struct omissions {
    uint64_t constants, variables;
};

struct omissions snug_omissions_of(const snug_model *model, const snug_plan *plan);

/* With the runtime's own layout, or SNUG_UNSET. */
uint64_t snug_own_need_of(const snug_model *model, const snug_plan *plan);

/* The part of the summary that lists what is live at the peak. */
snug_status snug_write_peak(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out);

/* An operator's source, if that is "FILE:LINE", without the file's folders. */
const char *snug_without_folders(const char *source);

/* What stands in for the sizes in a plan for a target. */
snug_status snug_write_timing(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                              struct out *out);

snug_status snug_write_training(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, struct out *out);
void snug_write_reruns(const snug_plan *plan, struct out *out);

/* For a plan that has its arena on one processor. */
void snug_write_arena_verdict(const snug_model *model, const snug_plan *plan, struct out *out);
/* Both write nothing if the plan has none. */
void snug_write_common_arenas(const snug_plan *plan, struct out *out);
void snug_write_ways(const snug_plan *plan, struct out *out);

snug_status snug_write_compiled(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, struct out *out);

void snug_write_tiling(const snug_model *model, const snug_plan *plan, struct out *out);

void snug_summarise_sharded(const snug_model *model, const snug_sharded *sharded, struct out *out);

static inline bool has_xla_time(const snug_timing *timing)
{
    return timing->xla > 0 || timing->at_home == 0;
}

#endif
