/* The tuning constants of tier assignment. Each comment says what a number is for; its exact value
 * was found by trial, unless it is XLA's. Work is counted in ticks, so that a result does not
 * depend on the machine. A timeline's size is its values plus its uses. */
#ifndef SNUG_SCHEDULE_TIER_TUNING_H
#define SNUG_SCHEDULE_TIER_TUNING_H

enum {
    /* A search's budget is linear in the size, times 4 ^ effort / 2. */
    BUDGET_PER_ELEMENT = 1024,  /* Also the least, so that every value gets a few moves. */
    MAX_BUDGET = 1 << 17,       /* Stops the time from growing with large graphs. */
    SMALL_TIMELINE = 256,       /* Below this size, restarts gain more than a long search. */
    MAX_LEAST_BUDGET = 1 << 25, /* A huge graph gets no more than this at a low effort. */
    OFFSET_BUDGET_DIVISOR = 4,  /* Annealing with offsets only repairs, so it gets this share. */
    MAX_PACKING_EFFORT = 3,     /* What the packer cannot place is repaired, so it may be quick. */

    /* Annealing. */
    STAGES = 64,               /* Enough for the temperature to fall smoothly. */
    MOVES_BETWEEN_POLLS = 256, /* Reading the clock costs more than a move. */
    MOVE_VICTIMS = 4,          /* A move that evicts more is seldom accepted. */
    EXCESS_PENALTY = 8,       /* A byte over capacity for a step costs as much as so many copied. */
    MEAN_DRAWS = 8,           /* A value of mean size is this many times in the sampler. */
    MAX_DRAWS = 32,           /* Keeps a huge value from taking all the moves. */
    EXCHANGE_ONE_IN = 8,      /* An exchange touches many values, so it is the rarer move. */
    MAX_EXCHANGED_NODES = 12, /* On each side. Longer runs are seldom independent. */

    /* A draw below MOVE_KINDS picks the first of these that applies; the rest add a fetch. */
    MOVE_KINDS = 16,
    BIRTH_KINDS = 7,      /* Draws below this change the first tier, which matters most. */
    NO_RETIME_ONE_IN = 4, /* The other draws leave a copy's time alone only this often. */
    BACKING_KIND = 15,    /* A backing copy in a middle memory is seldom of use. */
    FIRST_USE_KIND = 11,  /* Draws from here on serve one use from another allocation. */

    /* The rarer branch of a move is taken once in this many times, to keep all layouts in reach. */
    FETCH_ALL_ONE_IN = 8,    /* A new fetch serves all uses, not only some. */
    USE_BIRTH_ONE_IN = 3,    /* A use goes back to the first allocation, not to its fallback. */
    DROP_COPY_ONE_IN = 4,    /* A conflicting copy is dropped, not started later. */
    BORN_AT_HOME_ONE_IN = 3, /* A victim is produced in default memory, not copied there. */

    /* The timing of copies. */
    NUDGE_SCALES = 4,    /* An end moves by up to 1, 2, 4 or 8 gaps, so mostly by little. */
    OVERLAP_OCTAVES = 5, /* A copy runs beside nodes for 1/4 to nearly 8 times its own length. */
    OVERLAP_STEPS = 8,   /* Each doubling has this many steps. */
    LEAST_OVERLAP_DIVISOR = 4,

    /* The victim is the allocation with the highest random score, after these bonuses. */
    VICTIM_NOISE = 1024,
    LARGE_VICTIM_BONUS = 768,  /* It frees enough bytes alone. */
    OTHER_VICTIM_BONUS = 1024, /* Evicting it does not undo the move. */

    /* Placing what the packer left out. */
    PLACEMENT_ATTEMPTS = 64, /* Evictions are random, and a failure loses the whole search. */
    GENTLE_ATTEMPTS = 2,     /* The first attempts evict nothing. */
    SAME_ROUTE_CYCLE = 4,    /* One attempt in this many keeps the value's copies. */
    PLACEMENT_VICTIMS = 16,  /* More than for a move, since it has to succeed. */

    /* The lower bound. */
    MAX_CHOICES = 6, /* Every subset of this many operands is tried; the others count as fast. */
    WEIGHTS = 16,    /* Each weight gives a bound, and more would add little. */

    /* Indexes. */
    BUCKET_POSITIONS = 16, /* Trades the buckets that an allocation is in against their length. */
    FEW_SPANS = 32,        /* Up to this many, an insertion sort is faster. */

    /* What each piece of work is charged, roughly in proportion to its time. */
    TICKS_PER_MOVE = 16,
    TICKS_PER_VALUE = 8,
    TICKS_PER_NODE = 2,
    TICKS_PER_GAP = 2,
    TICKS_PER_USE = 2,
    GAPS_PER_TICK = 4,
    LOADS_PER_TICK = 8,
    HOME_LOADS_PER_TICK = 2,
    IDS_PER_TICK = 8,
    ALLOCATIONS_PER_TICK = 2,

    /* XLA's algorithm is quadratic on long live ranges, so as a baseline it has a budget. */
    XLA_BUDGET = 1 << 25,
    XLA_BUDGET_PER_USE = 1024,
    /* The default limits of its pickers, in operators or in multiples of the copy's time. */
    XLA_MIN_OVERLAP_COUNT = 2,
    XLA_MAX_OVERLAP = 10
};

static const double XLA_MIN_OVERLAP_RATIO = 0.8;

/* The first search starts hot enough to move a value out of fast memory for no gain. */
static const double FIRST_HOT = 0.6, FIRST_COLD = 0.01;
/* The search with offsets stays cool, so that it keeps what the first one found. */
static const double OFFSET_HOT = 0.03, OFFSET_COLD = 0.001;

#endif
