/* The passes that make one candidate plan of an order: list the steps, alias, pack and check. */
#ifndef SNUG_PIPELINE_PASSES_H
#define SNUG_PIPELINE_PASSES_H

#include "pipeline/pipeline.h"
#include "schedule/alias/alias.h"
#include "schedule/tier/tier.h"

struct job {
    const snug_graph *graph;
    const struct runtime_model *runtime;
    const snug_options *options;
    const snug_options *demands; /* What the plan is checked against; NULL: the options. */
    struct deadline *deadline;
    const struct ids *orders;    /* For each region; NULL: as given. */
    const struct layout *layout; /* With a target; it has an order of its own. */
    const bool *ties_at;         /* As in a share_request. */
    uint64_t max_extent;
    /* To repair a plan on which a runtime's scratch lands badly, one of the next two is set. */
    const uint64_t *headroom; /* For each operator: how high its step's tensors may reach. */
    const bool *guarded_on;   /* For each build: its scratch must stay off what is left out. */
    const bool *left_out;     /* For each tensor: it is neither shared nor packed. May be NULL. */
    snug_error *err;

    struct pool pool;
    snug_plan *plan;
    struct shares shares;
    size_t required_ties; /* These come first. */
    uint64_t needed, lower_bound;
};

/* Bytes that are kept free during the steps [lower, upper). */
struct hole {
    int64_t lower, upper;
    uint64_t bytes, pinned;
};

typedef VEC(struct hole) hole_vec;

/* Makes a sealed plan, whose info gives the bound for this order and sharing. NULL on failure. */
snug_status snug_run_job(struct job job, snug_plan **plan);

/* Packs the plan's buffers with `holes` among them, and sets their offsets. */
snug_status snug_pack_plan(struct job *job, const hole_vec *holes, const snug_options *options,
                           snug_packing *packing);

struct arena_split;
/* Gives the plan the split's further arenas, in place of any that it has, and moves buffers there.
 */
snug_status snug_move_to_arenas(const struct arena_split *split, snug_plan *plan);

/* Says whose fault it is that our result failed its check. `plainest` is the outcome of checking a
 * result that reuses nothing: if that fails too, the input asks for the impossible. */
snug_status snug_assign_blame(snug_status plainest, const snug_error *first, snug_error *err);

void snug_note_peak(snug_plan *plan, const snug_packing *packing);

snug_status snug_pack_for_runtime(struct job *job);

/* `*shrunk` receives `plan` with reruns in the called regions that pass the capacity, or NULL if
 * those gain nothing. The caller destroys it, whatever the outcome. */
snug_status snug_shrink_regions(struct plan_request request, const snug_plan *plan,
                                struct deadline *deadline, snug_plan **shrunk);

/* snug_choose_drop_in owns both plans from then on. */
struct finalists {
    const snug_graph *graph; /* The job's, without its promises. */
    struct job job;          /* That made the smallest. */
    snug_plan *smallest;
    snug_plan *own; /* NULL unless the model has a plan that the options allow. */
};

/* Picks the plan that a runtime is given. Its account tells if even that does harm. */
snug_status snug_choose_drop_in(struct finalists *finalists, snug_plan **plan);

enum {
    FIXED_TIE_VARIANTS = 6
};

/* Other choices of aliases, for when taking all of them packs badly. Number 0 keeps those that bear
 * on the steps above `floor`, the next few drop whole kinds, and those from FIXED_TIE_VARIANTS on
 * are random, or change a few of `best`, which is NULL for all. */
snug_status snug_vary_ties(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                           uint64_t floor, uint32_t number, const bool *best, bool *ties_at);

#endif
