/* The packer's tuning constants. They change its speed and the size that it reaches, never whether
 * a packing or a proof is valid. Each comment says what a number trades; the values themselves were
 * found by trial. A tick is the unit of counted work. */
#ifndef SNUG_SOLVE_PACK_TUNING_H
#define SNUG_SOLVE_PACK_TUNING_H

#include <stdint.h>

enum {
    /* Greedy passes. */
    ITEMS_WORTH_A_THREAD = 2000, /* A pass over fewer items is too short to pay for a thread. */
    ITEMS_IN_FLIGHT = 4000000,   /* Bounds the memory of the passes that run at once. */
    LEAST_PASS_THREADS = 2,      /* Even the largest problem may run this many at once. */
    ITEMS_BETWEEN_POLLS = 1024,  /* Reading the clock costs more than placing an item. */
    INDEX_STEPS_PER_ITEM = 4096, /* A pass that is slower than this is turning quadratic. */
    USUAL_PATIENCE = 1 << 27,    /* How far it may lag before it gives up, at the default effort. */
    SIZE_CLASS_BITS = 3,         /* Sizes within an eighth tie, so that start times order them. */
    AREA_BITS = 22,              /* Shorter keys take fewer radix sort passes. */

    /* The greedy passes' indexes. */
    INDEX_FANOUT_BITS = 3,    /* A wide tree has few levels for each piece to update. */
    INDEX_LEAF_EDGES = 256,   /* A leaf's ranges are not merged, so queries scan them all. */
    INDEX_MOVES_PER_STEP = 2, /* Shifting a range is cheaper than examining one. */
    PIECES_IN_CACHE = 30000,  /* Smaller problems gain nothing from prefetching. */
    PREFETCH_STRIDE = 2,      /* Items placed between two dependent fetches, to hide the latency. */
    KD_LEAF_SPANS = 8,        /* Scanning a few items beats descending further. */

    /* Rounds of improvement. */
    ROUND_WORKERS = 4,        /* Fixed, so that the number of threads cannot change a result. */
    BUDGET_PER_ITEM = 8,      /* Ticks at effort 0: the budget grows with the problem. */
    LEAST_BUDGET = 65536,     /* A small problem can still be hard. */
    DOUBLINGS_PER_EFFORT = 2, /* Each level of effort allows four times the work. */
    FEW_ITEMS = 1000,         /* Up to here the whole search is favoured; past it, windows are. */
    MANY_ITEMS = 100000,      /* Past here, a pass or a round takes long enough to be noticed. */
    NEAR_DIVISOR = 250,       /* Such a problem is near its bound within this share of it. */
    PINNED_DIVISOR = 8,       /* With this share of it pinned, near is enough. */
    NEAR_ROUNDS = 3,          /* It tries for that in so many rounds, */
    NEAR_BUDGET_DIVISOR = 16, /* and then keeps this share of its budget for the rest. */
    FAVOURED_WORK_RATIO = 4,  /* The other method still gets a share, in case it suits better. */
    WINDOW_DELAY = 1 << 23,   /* Ticks. Most small problems are solved before windows start. */
    FIRST_SEARCH_TICKS = 1 << 19,   /* Rounds start short, and double when they gain nothing. */
    FIRST_WINDOW_TICKS = 1 << 22,   /* Longer, as a window's search cannot be resumed. */
    MAX_SEARCH_TICKS = 1 << 25,     /* Longer rounds would delay the sharing of results. */
    WINDOW_BUDGET_DIVISOR = 2,      /* One worker's windows may not use up all that is left. */
    TICKS_WORTH_A_THREAD = 1 << 22, /* A shorter round does not pay for starting threads. */
    MAX_SEARCH_ENTRIES = 1 << 22,   /* Bounds the memory of the whole search's tables. */
    MAX_SEARCH_ITEMS = 1 << 18,     /* With more, it is not worth sizing those tables. */
    ENTRIES_PER_PART = 200,         /* A part takes memory however small it is. */
    PEEL_VISITS_PER_ITEM = 32,      /* Deeply nested lifetimes would take quadratic time to peel. */
    FREE_PEEL_VISITS = 1 << 25,     /* Small problems are peeled fully all the same. */

    /* Windows. */
    FIRST_CORE_ITEMS = 900,   /* About the most that the search settles at once. */
    FIRST_CORE_CHOICES = 4,   /* Workers start from cores of different sizes. */
    ROOM_PER_AREA = 4,        /* With more room than this times its area, an item stays out. */
    MENDABLE_MISFITS = 200,   /* With so few items too high, the core is nearly large enough. */
    SLOW_GROWTH_DIVISOR = 16, /* It then grows by only this share. */
    FAST_GROWTH_DIVISOR = 3,  /* Otherwise it grows by this one, to waste few tries. */
    MAX_MISFITS = 256,        /* Each joins the core, so this keeps that searchable. */
    HOPELESS_MISFITS = 1536,  /* With more, no core that can be searched will do. */
    MENDING_TICKS_PER_ITEM = 1000, /* About as long as the refitting took. */
    SEARCH_PER_SETUP = 16,         /* A core that took long to set up deserves a long search. */
    MAX_CORE_ENTRIES = 1 << 24,    /* Bounds the memory of a core's tables. */

    /* Ejection. */
    SETTLED_WEIGHT = 30,     /* A core's item is evicted only by one that has failed often. */
    FEW_NEIGHBOURS = 600,    /* Up to here, all of them count. */
    NEGLIGIBLE_WEIGHT = 30,  /* Past it, not those that are so many times lighter. */
    CROSSINGS_PER_PIECE = 8, /* The size of the index, against the length of a query's scan. */
    EJECTIONS_BETWEEN_POLLS = 64,
    LEVEL_DIVISOR = 4,              /* If this share of the items is crowded, windows get only */
    LEVEL_TICKS_PER_ITEM = 4000,    /* so much before ejection has had its turn. */
    DESCENT_TICKS_PER_ITEM = 16000, /* What an aim may take before others have shown more to pay. */
    MAX_DESCENT_TICKS = 1 << 19,    /* At effort 0. Keeps the time of huge problems level. */
    DESCENT_DIVISOR = 16, /* Each aim closes this share of the gap: a leap starts an avalanche. */

    /* The complete search. */
    CONFLICTS_PER_RESTART = 200,   /* The unit of the Luby sequence: leaves a bad ranking soon. */
    MAX_NOGOODS = 2000,            /* Each one costs time at every step. */
    NOGOOD_LIFETIME = 1000,        /* In conflicts. One that is unused for longer may be dropped. */
    MAX_NOGOOD_BOUNDS = 256,       /* A longer nogood seldom applies again. */
    RANK_NOISE_BASE = 1024,        /* Large beside the noise, so only similar items swap ranks. */
    RANK_NOISE_RANGE = 640,        /* Enough noise to make each restart differ. */
    TICKS_BETWEEN_POLLS = 1 << 19, /* Stops promptly, without reading the clock often. */
    MAX_INTERLOCK_PIECES = 1 << 13, /* With more, no budget would place them all. */
    SCAN_BLOCK = 16,                /* Values compared at once: a few vector registers. */
    SCAN_PROBES = 4,                /* A match is often near, so a few are first tried singly. */

    /* Rough costs in ticks, so that a budget takes similar time on any problem. */
    SETUP_TICKS_PER_ITEM = 200,
    SETUP_TICKS_PER_ENTRY = 2,
    TICKS_PER_FITTED_ITEM = 600,
    TICKS_PER_SCANNED_ITEM = 4,
    TICKS_PER_RANKED_ITEM = 8,
    TICKS_PER_NEIGHBOUR = 4,
    TICKS_PER_EDGE = 12,
    TICKS_PER_CANDIDATE = 4,
    TICKS_PER_PLACEMENT = 64,
    TICKS_PER_RAISED_FLOOR = 8,
    TICKS_PER_CONFLICT = 64,
    TICKS_PER_UNDONE_CHANGE = 2,
    TICKS_PER_LISTED_BOUND = 2,
    TICKS_PER_NOGOOD_VISIT = 16,
    TICKS_PER_INTERLOCK_SWEEP = 16,
    TICKS_PER_INTERLOCK_CHOICE = 4,
    SCANNED_VALUES_PER_TICK = 4,
    WATCHERS_PER_TICK = 2
};

/* Each worker's aim, in sixteenths of the way from the best height to the goal. The whole search
 * (first row) hedges with small gains. Windows are costly to set up, so they aim further. */
static const uint64_t AIM_SIXTEENTHS[2][ROUND_WORKERS] = {{16, 8, 2, 0}, {16, 14, 10, 4}};

/* How often an item's rank doubles for each end that is flush with its valley. No value suits every
 * problem, so restarts take them in turn. */
static const uint64_t FLUSH_DOUBLINGS[] = {2, 1, 6};

#endif
