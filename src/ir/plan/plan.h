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
    LAYOUT_OWN,  /* The plan that the model came with. */
    LAYOUT_STOCK /* The runtime's planner, so the model gets no offsets. */
};

enum {
    MAX_BUILDS = 8,
    COMMON_CPUS = 6
};

/* A plan on each build of its runtime's kernels. Builds go by their names, which last for ever. */
struct trial_runs {
    const char *breaks_on;  /* It loses something that an application may rely on. NULL for none. */
    const char *exceeds_on; /* It needs more than no plan. Likewise. */
    const char *gains_nothing_on;  /* Its tiling adds more than it saves. Likewise. */
    const char *names[MAX_BUILDS]; /* NULL after the last. */
    uint64_t needs[MAX_BUILDS];
};

/* What a model takes on a microcontroller. */
struct running_cost {
    uint64_t arena, state, stack, flash, instructions;
};

/* How a plan came about: what the summary tells, beyond the plan itself. */
struct account {
    snug_options options; /* Without their pointers. */
    bool only_checked;    /* Someone else made the plan, so the rest is unknown. */
    bool interrupted;
    uint64_t alignment; /* That the arena's own address needs. */
    uint64_t peak;      /* Of live bytes, with the runtime's scratch. */
    int64_t peak_time;
    bool peak_is_of_ends; /* It is that of the inputs and outputs, which must lie apart. */
    uint64_t no_reuse;
    uint64_t own_need;       /* With the runtime's own layout; SNUG_UNSET if there is no runtime. */
    uint64_t own_estimate;   /* In its place, where the runtime's planner is only imitated; or 0. */
    uint64_t without_reruns; /* What it would need; 0 unless they were tried. */
    /* What tiling adds to the runtime's own data, or a compiled model's state. It must fit too. */
    uint64_t beside_tensors;
    /* For a compiled model: its own, and the original's on its runtime, where that is known. */
    struct running_cost compiled, interpreted;
    uint64_t whole_instructions; /* Its own with no loops. */
    const char *compared_on;     /* The processor. */
    snug_arena arena;            /* On the processor that the options name; else its total is 0. */
    snug_arena common[COMMON_CPUS]; /* Without one: on those common ones that the plan suits. */
    uint64_t packing_bound;         /* For this order and sharing. */
    uint64_t order_floor;           /* For this order. */
    bool contested_ties;            /* So its peak bounds only plans with no other ties. */
    bool skipped_ties;              /* So its peak bounds nothing. */
    bool has_order_bound;           /* The plan's bound comes from a search over all orders. */
    bool is_reordered, chose_ties;
    enum layout_source layout;
    bool withholds_offsets; /* From the model, whose runtime needs no more without them. */
    struct trial_runs runs;
    uint64_t
        set_aside; /* What a smaller plan that did harm on a build needs; 0 if there was none. */
    const char *set_aside_on;
    bool set_aside_breaks;
    bool own_is_unsound;
    bool own_shares_more; /* It is unsound only for the options given. */
    bool frozen;          /* The layout is another compiler's, and could not be changed. */
};

/* A row of the summary: one way to use the model, and the whole arena that it gives. */
struct way_down {
    const char *name, *options, *cost;
    uint64_t arena;
};

/* An operator of a loop over rows. Its row r is due at the turn delay + r * period. */
struct planned_stage {
    const char *name;
    int32_t rows, delay, period;
};

/* A tensor that is never whole: each of its rows has an offset, which others have before and after.
 */
struct ring {
    const char *name;
    uint32_t tensor, stage; /* That makes it. */
    uint64_t row_bytes;
    const uint64_t *offsets;
};

/* A step of a compiled model that runs several operators (codegen/rows/loop.h). */
struct planned_loop {
    uint32_t step;
    int32_t turns, batch;
    uint64_t unit; /* Of the offsets, in which they fit 16 bits. */
    VEC(struct planned_stage) stages;
    VEC(struct ring) rings;
};

struct snug_plan {
    struct pool pool;
    snug_plan_info info;
    VEC(snug_memory) memories;
    size_t further_arenas; /* The last so many memories, if arenas have a limit. */
    VEC(snug_buffer) buffers;
    VEC(snug_step) steps;
    VEC(snug_block) blocks; /* None in a plan for bare buffers. */
    VEC(struct planned_loop) loops;
    const char *kernels;   /* The only family of kernels for which it holds, or NULL. */
    snug_graph *own_graph; /* What it is a plan of, if that has more tensors than its model. */
    struct account account;
    bool is_timed;                     /* It is for a target, and has the next four. */
    uint64_t *capacities, *alignments; /* For each memory. */
    uint32_t constants_memory;         /* 0 if constants start at home. */
    snug_timing timing;
    VEC(const char *) advice; /* Sentences for the summary. */
    VEC(struct way_down) ways;
    const char *command_for_ways; /* To which their options are added. */
    bool is_advised;
    snug_error outcome; /* Of the call that handed it out. */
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

/* Beside the reserve. */
static inline uint64_t bytes_to_fit(const snug_plan *plan)
{
    return plan->account.arena.total ? plan->account.arena.total
                                     : plan->info.needed + plan->account.beside_tensors;
}

/* What planning makes small: the whole arena if a processor was named, or else the tensors'. */
static inline uint64_t objective_of(const snug_plan *plan)
{
    return plan->account.arena.total ? plan->account.arena.total : plan->info.needed;
}

/* Whether a model that is written with the plan gets its offsets. */
static inline bool has_offsets(const snug_plan *plan)
{
    return plan->account.layout != LAYOUT_STOCK && !plan->account.withholds_offsets;
}

/* Whether it is a plan for live bytes, whose offsets only tell which buffers share. */
static inline bool is_unpacked(const snug_plan *plan)
{
    return plan->account.options.live_bytes;
}

/* The arena's address must suit every alignment, as far as one address can. */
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

/* Appends a copy or a wait. `ends` is the source and the destination, and lies in the plan. */
snug_status snug_plan_add_copy(snug_plan *plan, snug_step_kind kind, const uint32_t *ends);

/* The first block that runs the region, which must be the main one or have run some operator. */
const snug_block *snug_block_of(const snug_graph *graph, const snug_plan *plan, uint32_t region);

/* Marks the steps whose operator has run before, and counts the flops. The steps must be valid. */
snug_status snug_count_reruns(struct pool *pool, const snug_graph *graph, snug_plan *plan);

/* Fills an empty plan with bare buffers at `offsets`. */
snug_status snug_plan_of_buffers(const snug_buffers *buffers, const uint64_t *offsets,
                                 snug_plan *plan);

#endif
