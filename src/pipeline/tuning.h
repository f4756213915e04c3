/* The pipeline's tuning constants. All were found by trial on the benchmarks. A "part" is a
 * divisor: 16 stands for a sixteenth. */
#ifndef SNUG_PIPELINE_TUNING_H
#define SNUG_PIPELINE_TUNING_H

enum {
    /* Each search in a called region ends with a whole plan, so they are few. */
    REGION_SEARCHES = 32,
    SEARCHES_OF_A_REGION = 3,
    /* Moving a ceiling. */
    CEILING_ROUNDS = 10, /* By the last, a gradual step may be the whole miss. */
    LONGEST_STEP = 16,   /* A part of the capacity: a longer early step buys reruns for nothing. */
    RISE = 8,            /* A part of a ceiling that could not be reached. */
    CLOSE_ENOUGH = 128,  /* A part of a ceiling that is not worth another round. */

    MANY_OPS = 100000, /* Past here, two orders with one peak pack alike, so one is tried. */

    /* Other choices of aliases. They get less effort than the first packing, as most of them lose.
     */
    TIE_VARIANT_OPS = 64, /* Operators that are packed again in all, times 4 for each effort. */
    FIXED_TIES_DISCOUNT = 2,
    RANDOM_TIES_DISCOUNT = 3,

    /* Recomputation. */
    QUICK_LOOK_EFFORT = 2, /* Enough to tell whether a plan with no reruns comes near. */
    NEAR_MISS = 16,        /* A part of the capacity, within which that plan gets full effort. */
    TRIAL_ROUNDS = 3,      /* Short searches that find about the ceiling that packs. */
    WORTH_HOISTING =
        16,         /* A part of the capacity that an order must free sooner, to be searched too. */
    TRIAL_WORK = 8, /* A part of a full search's work, for the first of those. */
    LATER_TRIAL_WORK = 32,
    REPAIR_WORK = 16, /* The same, for rounds that only adapt a result to a lower ceiling. */
    FULL_PACKING_EFFORT =
        4, /* Above it, packing gets one less than the search, which gains more. */

    /* Recomputation with a target. */
    SCAN_STEPS = 4,            /* From the room in all memories down to the room at home. */
    SCAN_EFFORT = 1,           /* Of tier assignment: enough to rank the ceilings. */
    LEAST_SCAN_STEP_BITS = 12, /* Below home's room, steps double from this power of two of it. */
    FINAL_ROUNDS = 4,
    LEAST_FINAL_STEP_BITS = 8,
    HEADROOM_STEP = 8, /* A part of the most headroom, which is the longest step. */

    /* Tier assignment. Time is the goal, so offsets and orders need only be good enough. */
    TIER_HELPER_EFFORT = 3,
    MAX_TIER_EFFORT = 12,  /* Against the clock. Its work must fit in 64 bits. */
    NEXT_ROUND_FACTOR = 5, /* A round at the next effort takes four times as long, and a margin. */

    /* Sharding. */
    SHARD_ROUNDS = 8,
    SHARD_RERUN_ROUNDS = 4,   /* Limits above the capacity, each half as far as the one before. */
    SHARD_SOLVE_DISCOUNT = 3, /* There are many solves, so each has less effort. */
    SHARD_PACKING_EFFORT = 3
};

/* Annealing temperatures, as parts of a mean rerun's cost. Later rounds start from a good result.
 */
#define FIRST_HEAT 0.5
#define SCAN_HEAT 0.3
#define REPAIR_HEAT 0.1

#endif
