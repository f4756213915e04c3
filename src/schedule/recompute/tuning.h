/* The tuning constants of recomputation. Each comment says what a number is for; its exact value
 * was found by trial. Work is counted in ticks, so that a result does not depend on the machine. */
#ifndef SNUG_SCHEDULE_RECOMPUTE_TUNING_H
#define SNUG_SCHEDULE_RECOMPUTE_TUNING_H

enum {
    /* A search's budget is quadratic in the operators, times 4 ^ effort. */
    BUDGET_PER_OP = 128,            /* A linear term, which keeps small graphs from starving. */
    MAX_BUDGET = 3 << 15,           /* Stops the quadratic growth. */
    DESCENT_TICKS_PER_OP = 1 << 15, /* Extra, so that even effort 0 can reach the ceiling. */
    STALL_DIVISOR = 2,              /* A stalled descent keeps trying for this share of it. */
    INTERIM_DIVISOR = 16,           /* The share of each annealing between strides. */
    NO_FIT_DIVISOR = 8,             /* A sequence that does not fit gets only this share. */
    TICKS_PER_MOVE = 8,             /* Charges a move that finds nothing to change. */
    TICKS_PER_CHAIN_LINK = 2,       /* Charges an operator that has no inputs. */

    /* The descent of the ceiling. */
    MAX_STRIDE_DIVISOR = 12,     /* A stride longer than this share of the peak is too greedy. */
    STRIDE_GROWTH_DIVISOR = 512, /* This share of the peak lets a stride grow again from 0. */
    ANNEAL_AFTER_DIVISOR = 24,   /* Annealing tidies up whenever the peak falls by this share. */
    MIN_FAILURES = 16,           /* A repair is random, so the descent tries at least this often. */
    FAILURE_CYCLE = 4,           /* Half of each cycle of failures is greedy, and half is random. */
    MANY_CANDIDATES = 48,        /* A greedy repair compares this many drops. */
    FEW_CANDIDATES = 8,          /* A random repair compares only this many. */
    FIRST_PATIENCE = 16,         /* A wide peak takes many drops before it falls at all. */
    PATIENCE_DOUBLINGS = 3,      /* Patience doubles with each cycle, this many times. */
    GENTLE_FAILURES = 1,       /* After more, repairs may ignore cost and the order is shuffled. */
    COST_CYCLE = 3,            /* One repair in this many still heeds cost. */
    FAILURES_BEFORE_KICKS = 4, /* A kick can do harm, so it comes last. */
    SHUFFLES_PER_FAILURE = 8,  /* The longer the descent is stuck, the more the order changes. */

    /* Annealing. A draw below MOVE_KINDS picks the move; removing reruns is what lowers cost. */
    STAGES = 16,              /* With COOLING, the temperature falls a hundredfold. */
    MOVES_BETWEEN_POLLS = 64, /* Saving the best sequence takes time linear in its length. */
    MOVE_KINDS = 8,
    RUIN_KINDS = 5,         /* Draws below this remove a rerun, and the others shift a run. */
    RERUN_KINDS = 6,        /* Draws below this pick a rerun, and the others any run. */
    KICK_ONE_IN = 4,        /* One kind of move adds a kick this rarely. */
    MAX_KICK_CHANGES = 4,   /* More would seldom be repaired cheaply. */
    MOVE_CANDIDATES = 4,    /* A move's repair compares this many drops, times a power of two. */
    CANDIDATE_SCALES = 4,   /* The number of those powers, which vary how greedy a repair is. */
    MOVE_PATIENCE = 3,      /* Plus one for each edit, so that hopeless repairs end early. */
    RANDOM_RUN_TRIES = 64,  /* Reruns are found by sampling, and may be rare. */
    BLIND_SHIFT_ONE_IN = 8, /* Some shifts ignore live bytes, to reach other orders. */
    MAX_SHORT_SHIFT = 8, /* Half of all shifts go this far at most, the rest as far as they can. */

    /* The choice of a tensor to drop. */
    MAX_CHAIN_DEPTH = 200,    /* Bounds the recursion. */
    CHAIN_VISITS = 48,        /* Bounds the producers that one candidate explores. */
    BYTE_COST_SCALES = 7,     /* The cost of a byte is a guess, so several are tried. */
    BYTE_COST_DIVISOR = 8,    /* They are powers of two, from the estimate divided by this. */
    SURPLUS_DIVISOR = 8,      /* Bytes beyond the excess are worth a little, for later peaks. */
    IDLE_DROP_ONE_IN = 8,     /* A drop that gains nothing is tried now and then. */
    IDLE_SCORE_DIVISOR = 8,   /* It then counts as this share of its tensor. */
    WHOLE_SEQUENCE_BONUS = 4, /* A long absence also lowers the peak's neighbours. */
    SCORE_NOISE = 256,        /* A random factor of 1 to 2, in this many steps, varies repairs. */

    /* Checkpointing, as a start. */
    MOST_SEGMENTS = 256, /* Segments get smaller, down to this share of what is saved. */
    SEGMENT_STEP = 6,    /* Each size is smaller than the last by this fraction. */

    /* The sequence. */
    BUCKET_RUNS = 4,     /* A changed bucket is summed again in full, so buckets are short. */
    MAX_BUCKET_RUNS = 24 /* Rebalancing takes linear time, so it waits until one is this long. */
};

/* The factor by which the temperature falls at each stage. */
static const double COOLING = 0.75;
/* The first temperature between strides, in mean costs of a rerun. */
static const double INTERIM_HEAT = 0.3;
/* Each run costs this share of the mean, or the search would keep reruns that save nothing. */
static const double BASE_COST_SHARE = 1e-6;
/* A drop that only moves a run is refunded nearly all; its cost must stay above zero. */
static const double MOVE_REFUND = 0.999;
/* Multiplies the cost of a byte in a repair that ignores cost, so that no input is kept. */
static const double COST_BLIND_FACTOR = 1e4;
/* Costs are running sums, so smaller relative changes than these are rounding errors. */
static const double MIN_IMPROVEMENT = 1e-9, COST_TOLERANCE = 1e-12;
/* These stand for infinity, and leave room for arithmetic. */
static const double ANY_COST = 1e300, MAX_WEIGHTED_COST = 1e250;

#endif
