/* The plan as passes see it. */
#ifndef SNUG_IR_PLAN_PLAN_H
#define SNUG_IR_PLAN_PLAN_H

#include "base/arith.h"
#include "ir/graph/graph.h"
#include "snugfit/pack.h"
#include "snugfit/plan.h"

/* Who placed a plan's tensors. */
enum layout_source {
    LAYOUT_NEW,
    LAYOUT_OWN,    /* The plan that the model came with. */
    LAYOUT_RUNTIME /* The runtime's planner, so the model gets no offsets. */
};

enum {
    MAX_BUILDS = 8,
    COMMON_CPUS = 6
};

/* The results of simulating a plan on each build of its runtime's kernels. The first three name a
 * build, or are NULL if there is none. Names are static strings. */
struct trial_runs {
    const char *breaks_on;         /* The plan destroys a tensor that an application may rely on. */
    const char *exceeds_on;        /* The plan needs more than the unplanned model. */
    const char *gains_nothing_on;  /* Its tiling adds more than it saves. */
    const char *names[MAX_BUILDS]; /* NULL after the last. */
    uint64_t needs[MAX_BUILDS];    /* The bytes that each build needs. */
};

/* What a model takes on a microcontroller. */
struct running_cost {
    uint64_t arena, state, stack, flash, instructions;
};

/* Statistics and decisions from planning, for the summary to report. */
struct account {
    snug_options options; /* Without their pointers. */
    bool only_checked;    /* Someone else made the plan, so the rest is unknown. */
    bool interrupted;
    uint64_t alignment; /* What the arena's own address must be a multiple of. */
    uint64_t peak;      /* Of live bytes, with the runtime's scratch. */
    int64_t peak_time;
    bool peak_is_of_ends;    /* The peak comes from keeping inputs and outputs apart. */
    uint64_t no_reuse;       /* The sum of all sizes. */
    uint64_t own_need;       /* With the runtime's own layout; SNUG_UNSET if there is no runtime. */
    uint64_t own_estimate;   /* Replaces own_need if that can only be estimated; else 0. */
    uint64_t without_reruns; /* The need without recomputation; 0 if that was not tried. */
    /* What tiling adds to the runtime's own data, or a compiled model's state. It must fit too. */
    uint64_t beside_tensors;
    /* For a compiled model: its cost, and that of the original on its runtime if known. */
    struct running_cost compiled, interpreted;
    uint64_t whole_instructions; /* The compiled model's, without row loops. */
    const char *compared_on;     /* The processor that those costs are for. */
    snug_arena arena;            /* On the processor that the options name; else its total is 0. */
    snug_arena common[COMMON_CPUS]; /* If they name none: on the common ones that it suits. */
    uint64_t packing_bound;         /* A lower bound for this order and sharing. */
    uint64_t order_floor;           /* A lower bound for this order. */
    bool contested_ties;            /* Aliases conflicted, so the peak bounds only this choice. */
    bool skipped_ties;              /* Some aliases were not examined, so the peak is no bound. */
    bool has_order_bound;           /* The plan's bound comes from a search over all orders. */
    bool is_reordered, chose_ties;
    enum layout_source layout;
    bool withholds_offsets; /* The model gets none, as its runtime would gain nothing. */
    struct trial_runs runs;
    /* The need of a smaller plan that was rejected, or 0; the build on which it failed; and whether
     * it destroyed a tensor there, rather than needing too much. */
    uint64_t set_aside;
    const char *set_aside_on;
    bool set_aside_breaks;
    bool own_is_unsound;  /* The plan that the model came with fails the check. */
    bool own_shares_more; /* It fails only because of the options given. */
    bool frozen;          /* The layout is another compiler's, and could not be changed. */
};

/* A row of the summary: one way to use the model, and the whole arena that it gives. */
struct model_form {
    const char *name, *options, *cost;
    uint64_t arena;
};

/* An operator of a loop over rows. Its row r is computed in iteration delay + r * period. */
struct planned_stage {
    const char *name;
    int32_t rows, delay, period;
};

/* A ring buffer: only a few rows of the tensor are live at once, and each row has its own offset.
 */
struct ring {
    const char *name;
    uint32_t tensor, stage; /* `stage` produces it. */
    uint64_t row_bytes;
    const uint64_t *offsets;
};

/* A step of a compiled model that runs several operators (codegen/rows/loop.h). */
struct planned_loop {
    uint32_t step;
    int32_t turns, batch;
    uint64_t unit; /* Offsets divided by this fit in 16 bits. */
    VEC(struct planned_stage) stages;
    VEC(struct ring) rings;
};

struct snug_plan {
    struct pool pool;
    snug_plan_info info;
    VEC(snug_memory) memories;
    size_t further_arenas; /* With max_arena: how many of the last memories are arenas too. */
    VEC(snug_buffer) buffers;
    VEC(snug_step) steps;
    VEC(snug_block) blocks; /* None in a plan for bare buffers. */
    VEC(struct planned_loop) loops;
    const char *kernels;   /* The only family of kernels for which it holds, or NULL. */
    snug_graph *own_graph; /* The planned graph, if it has more tensors than the model's. */
    struct account account;
    bool is_timed;                     /* It is for a target, and has the next four. */
    uint64_t *capacities, *alignments; /* For each memory. */
    uint32_t constants_memory;         /* 0 if constants start in the default memory. */
    snug_timing timing;
    VEC(const char *) advice; /* Sentences for the summary. */
    VEC(struct model_form) ways;
    const char *command_for_ways; /* The command to which their options are added. */
    bool is_advised;
    snug_error outcome; /* The error of the call that returned the plan. */
    bool states_sizes; /* It is a compiler's own, and its reader has verified each buffer's size. */
};

static inline const struct planned_loop *loop_at(const snug_plan *plan, const snug_step *step)
{
    FOR_EACH (const struct planned_loop, loop, plan->loops)
        if (loop->step == (uint32_t)(step - plan->steps.at))
            return loop;
    return NULL;
}

static inline uint32_t memory_of_arena(const snug_plan *plan, size_t arena)
{
    return arena ? (uint32_t)(plan->memories.count - plan->further_arenas + arena - 1) : 0;
}

static inline const snug_memory *arena_at(const snug_plan *plan, size_t arena)
{
    return &plan->memories.at[memory_of_arena(plan, arena)];
}

static inline uint64_t sum_of_arenas(const snug_plan *plan)
{
    uint64_t sum = 0;
    for (size_t i = 0; i <= plan->further_arenas; i++)
        sum = saturating_add(sum, arena_at(plan, i)->size);
    return sum;
}

/* The bytes that must fit in what the reserve leaves of the capacity. */
static inline uint64_t bytes_to_fit(const snug_plan *plan)
{
    return plan->account.arena.total ? plan->account.arena.total
                                     : plan->info.needed + plan->account.beside_tensors;
}

/* What planning minimises: the whole arena if a processor was named, or else the tensors' bytes. */
static inline uint64_t objective_of(const snug_plan *plan)
{
    return plan->account.arena.total ? plan->account.arena.total : plan->info.needed;
}

/* Whether a model that is written with the plan gets its offsets. */
static inline bool has_offsets(const snug_plan *plan)
{
    return plan->account.layout != LAYOUT_RUNTIME && !plan->account.withholds_offsets;
}

/* Whether it is a plan for live bytes, whose offsets only tell which buffers share. */
static inline bool is_unpacked(const snug_plan *plan)
{
    return plan->account.options.live_bytes;
}

/* The arena's address must suit every alignment, or the largest if their multiple is too large. */
static inline void note_alignment(snug_plan *plan, uint64_t alignment)
{
    uint64_t both = lcm(plan->account.alignment, alignment);
    plan->account.alignment =
        both <= MAX_ALIGNMENT ? both : MAX(plan->account.alignment, alignment);
}

typedef VEC(snug_tie) tie_vec;

/* An empty plan with no memory. */
snug_status snug_plan_create(const snug_allocator *allocator, snug_plan **plan);

/* Gives an empty plan an arena, and the graph's fixed memories. `graph` may be NULL. */
snug_status snug_plan_list_memories(snug_plan *plan, const snug_graph *graph);

/* Appends "arena 2", or the next, to the memories. */
snug_status snug_plan_add_arena(snug_plan *plan, uint64_t size);

/* Makes the arena, which is memory 0, just large enough for its buffers. */
snug_status snug_plan_size_arena(snug_plan *plan, uint64_t lower_bound);

/* Fills in the counts and the account's options, before the plan is handed out. */
void snug_plan_seal(snug_plan *plan, const snug_options *options, uint64_t needed,
                    uint64_t lower_bound);

/* Appends a copy or a wait. `ends` holds the source and the destination, and must be in the plan's
 * pool. */
snug_status snug_plan_add_copy(snug_plan *plan, snug_step_kind kind, const uint32_t *ends);

/* The first block that runs the region, which must be the main one or have run some operator. */
const snug_block *snug_block_of(const snug_graph *graph, const snug_plan *plan, uint32_t region);

/* Marks the steps whose operator has run before, and counts the flops. The steps must be valid. */
snug_status snug_count_reruns(struct pool *pool, const snug_graph *graph, snug_plan *plan);

/* Fills an empty plan with bare buffers at `offsets`. */
snug_status snug_plan_of_buffers(const snug_buffers *buffers, const uint64_t *offsets,
                                 snug_plan *plan);

#endif
