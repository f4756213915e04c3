/* The strategy solver's tuning constants. They change its speed and the cost that it reaches, never
 * whether an answer is valid. Each comment says what a number trades; the values themselves were
 * found by trial. A tick is the unit of counted work. */
#ifndef SNUG_SOLVE_STRATEGY_TUNING_H
#define SNUG_SOLVE_STRATEGY_TUNING_H

#include <stdint.h>

enum {
    /* Budgets. */
    DOUBLINGS_PER_EFFORT = 2,  /* Each level of effort allows four times the work. */
    SIZE_PER_LABEL = 50,       /* A label takes far more work than one entry of a pair's table. */
    LEAST_NETWORK_SIZE = 1000, /* Even a tiny network gets some search. */
    BUDGET_PER_SIZE = 16,      /* At effort 0, the work is linear in the network's size. */
    MAX_BASE_BUDGET = 1 << 22, /* Keeps effort 0 quick on a huge network. */
    TIMED_EFFORT = 2,          /* Under a time limit, the first rounds are short. */

    /* Branch and bound. */
    MAX_EXHAUSTIVE_NODES = 128,     /* It takes exponential time, so larger problems skip it. */
    WARM_START_EFFORT = 2,          /* A short heuristic run first gives it a cost to prune by. */
    EXHAUSTIVE_BUDGET = 1 << 12,    /* Ticks at effort 0: enough to prove only tiny problems. */
    BRANCHES_BETWEEN_POLLS = 65536, /* Reading the clock costs more than a branch. */

    /* Reductions. */
    MAX_REDUCTION_PASSES = 8,   /* Each pass rebuilds the whole network. */
    LEAST_SHRINK_DIVISOR = 64,  /* A pass that removes less than this share is the last. */
    MAX_DOMINANCE_LABELS = 256, /* Dominance compares every two labels of a variable. */
    MAX_MERGE_GROWTH = 2,       /* Merging a variable widens its tables by up to this factor. */
    FEW_ARCS = 3,               /* With so few tables, any widening is cheap. */

    /* Rounds. */
    LEAST_ROUNDS = 4,     /* The workers compare results only between rounds. */
    SMALL_NETWORK = 1024, /* Up to so many variables, one label matters enough to perturb it. */
    SMALL_ROUND_PER_SIZE = 64,  /* Longest round of a small network, which gains by restarts. */
    LARGE_ROUND_PER_SIZE = 512, /* Longest round otherwise; a new round then gains more. */
    ROUNDS_PER_TIME_LIMIT = 16, /* Rounds stop growing, so that the limit cuts off little. */
    FIRST_DUAL_STEPS = 60,      /* The multipliers need many steps to rise from zero. */
    LATER_DUAL_STEPS = 4,       /* Later rounds start from the last multipliers. */
    DUAL_SHARE_DIVISOR = 4,     /* The relaxation gets this share of a round. */
    STAGES = 12,                /* The multipliers fall once in each stage. */
    STAGE_SHARE_DIVISOR = 16,   /* The stages share what the relaxation leaves of a round. */
    UNFROZEN_STAGES = 3,        /* Near the end a perturbed variable may change again. */
    ZERO_MULTIPLIER_STAGES = 2, /* At the end memory is free, so that none stays idle. */

    /* Neighbourhoods. Most settings are drawn at random, since none suits every problem. */
    LEAST_NEIGHBOURHOOD = 32,    /* Variables. Each doubling is drawn half as often. */
    HUB_ARCS = 24,               /* A variable with more would flood the neighbourhood. */
    HUB_STEPS = 2,               /* So only this many of its neighbours join. */
    LEAST_TABLE = 256,           /* Entries. Larger tables are more exact and slower. */
    TABLE_SIZES = 5,             /* The limit is LEAST_TABLE times one of so many powers of 2. */
    RANDOM_RANKS_ONE_IN = 4,     /* Sometimes try labels that the relaxation ranks low. */
    MARGIN_ONE_IN = 2,           /* Sometimes try labels that fit only if others shrink. */
    LEAST_MARGIN_SHIFT = 3,      /* That margin is at most an eighth of the limit. */
    MARGIN_SIZES = 6,            /* It is halved fewer than this many times more. */
    RESCALE_ONE_IN = 3,          /* Sometimes scale the multipliers, to trade memory differently. */
    SCALE_STEPS = 16,            /* A random scale is 1 to this many steps. */
    FREEZE_ONE_IN = 4,           /* Sometimes freeze a variable rather than halve its labels. */
    LEAST_NARROWING_WEIGHT = 16, /* The degree mostly decides which variable is narrowed. */
    NARROWING_NOISE = 48,        /* Noise keeps it from being the same one every time. */

    /* Rough costs in ticks, so that a budget takes similar time on any problem. */
    TICKS_PER_BRANCH = 4,
    DUAL_TICKS_PER_STEP = 100,
    DUAL_TICKS_PER_ENTRY = 2,
    DUAL_TICKS_PER_LABEL = 12,
    DUAL_TICKS_PER_PAIR = 100,
    DUAL_TICKS_PER_SECTION = 8,
    TICKS_PER_NEIGHBOURHOOD = 500,
    TICKS_PER_ELEMENT = 2, /* For copying or moving one element of a list or table. */
    CANDIDATE_TICKS_PER_VARIABLE = 60,
    CANDIDATE_TICKS_PER_LABEL = 8,
    CANDIDATE_TICKS_PER_USAGE = 150,
    ORDER_TICKS_PER_ARC = 6,
    ORDER_TICKS_PER_JOIN = 4,
    ORDER_TICKS_PER_PUSH = 60,
    TABLE_TICKS_PER_ARC = 10,
    TABLE_LOOP_OVERHEAD = 2, /* In iterations, for each loop that fills a table. */
    ADOPT_TICKS_PER_ARC = 10,
    ADOPT_TICKS_PER_USAGE = 400
};

/* How many candidates a variable may have. Few allow wide neighbourhoods, and many allow big moves.
 */
static const uint32_t CANDIDATE_COUNTS[] = {2, 3, 4, 6, 10, 16, 64, 1024};

static const double LEAST_MULTIPLIER_SHARE = 1e-5; /* Of the costs: negligible, but able to grow. */
static const double LEAST_RATE = 0.02;             /* A multiplier never stops adapting. */
static const double RATE_GROWTH = 1.25;            /* It speeds up while it moves one way. */
static const double RATE_DAMPING = 2;              /* It slows down after overshooting. */
static const double STAGE_DECAY = 0.85; /* Memory goes first to what gains most from it. */
static const double FIRST_MULTIPLIER_STEP =
    0.01;                                    /* One overflow should move a multiplier little. */
static const double OVERFLOW_RISE = 0.3;     /* Per sweep of the variables, until the labels fit. */
static const double KICK_SCALE_STEP = 0.125; /* A perturbation scales multipliers by up to 2. */
static const double CANDIDATE_SCALE_STEP = 0.25; /* A neighbourhood scales them by up to 4. */
static const double AVOIDING_SHARE = 0.5;        /* Leaves time to search with forbidden costs. */

#endif
