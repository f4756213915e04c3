/* The text summary of a plan. It should fit one screen. */
#ifndef SNUG_REPORT_SUMMARY_H
#define SNUG_REPORT_SUMMARY_H

#include "formats/model.h"
#include "report/prose.h"
#include "snugfit/instance.h"

snug_status snug_write_summary(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                               struct out *out);

/* The buffers that are live at the peak. */
struct live {
    id_vec buffers;
    VEC(uint64_t) bytes;
    const char **roles;      /* For each of the plan's buffers: its role in the step at the peak. */
    uint64_t total, weights; /* Weights are in the total, but not in the list. */
};

snug_status snug_list_live(struct pool *pool, const snug_model *model, const snug_plan *plan,
                           struct live *live);

/* Bytes outside the arena. */
struct omissions {
    uint64_t constants, variables;
};

struct omissions snug_omissions_of(const snug_model *model, const snug_plan *plan);

/* The bytes needed with the runtime's own layout, or SNUG_UNSET. */
uint64_t snug_own_need_of(const snug_model *model, const snug_plan *plan);

/* "Does not fit" if that was proved, or else "No fit found". */
static inline const char *miss_of(bool is_proved)
{
    return is_proved ? "Does not fit" : "No fit found";
}

/* For a plan with a capacity: says whether `need`, a clause such as "the model needs 9 bytes",
 * fits. */
void snug_write_fit(const snug_plan *plan, const char *need, bool is_certain, struct out *out);

/* " and the reserve of 1,024", or nothing. */
struct phrase snug_reserve_clause(const snug_plan *plan);

/* The table that compares the plan with its bound and with other planners. */
void snug_write_comparison(const snug_model *model, const snug_plan *plan, struct out *out);

/* The part of the summary that lists what is live at the peak. */
snug_status snug_write_peak(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out);

/* An operator's source, if that is "FILE:LINE", without the file's folders. */
const char *snug_without_folders(const char *source);

/* For a plan for a target, in place of the sizes. */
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
void snug_summarise_answer(const snug_answer *answer, struct out *out);

static inline bool has_xla_time(const snug_timing *timing)
{
    return timing->xla > 0 || timing->at_home == 0;
}

#endif
