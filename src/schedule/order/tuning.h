/* The tuning constants of ordering. Each comment says what a number is for; its exact value was
 * found by trial. Work is counted in ticks, so that a result does not depend on the machine. */
#ifndef SNUG_SCHEDULE_ORDER_TUNING_H
#define SNUG_SCHEDULE_ORDER_TUNING_H

enum {
    /* A graph's budget is the square of its size, within these limits, times 4 ^ effort. */
    MIN_BUDGET = 1 << 14,      /* Leaves a tiny graph enough for a proof. */
    MAX_BUDGET = 1 << 21,      /* Stops the quadratic growth. */
    BUDGET_PER_OP = 8,         /* Raises that limit, so a huge graph still gets a few passes. */
    CUT_BUDGET_DIVISOR = 4,    /* A cut visits the whole graph, so cuts get only this share. */
    REDUCTION_TICKS = 1 << 27, /* Merging deeply nested chains can take quadratic time. */

    /* The descent. */
    SHORTEST_STRETCH = 32,   /* A short stretch is cheap to search, so it is tried first. */
    LONGEST_STRETCH = 8192,  /* Each beam state holds two bits for each node of the stretch. */
    FIRST_WIDTH = 4,         /* A narrow beam takes the easy gains cheaply. */
    MAX_WIDTH = 1 << 16,     /* Limits a beam's states. */
    MAX_SET_BYTES = 1 << 22, /* Limits the bit sets of one level, which narrows long beams. */
    TRIES_PER_WIDTH = 2,     /* Stretches are random, so one failure says little. */
    GAIN_SHRINK = 4,         /* After a failure, the next ceiling asks for this much less gain. */
    MAX_GAIN_DIVISOR = 64,   /* Once this fraction of the gap fails, one byte is tried. */

    /* The beam. */
    OVERFILL = 3,                  /* A level grows to this many widths, so that sorts are rare. */
    TICKS_BETWEEN_POLLS = 1 << 20, /* Reading the clock costs more than expanding a state. */

    /* What each piece of work is charged, roughly in proportion to its time. */
    TICKS_PER_CUT_ELEMENT = 40,
    TICKS_PER_STRETCH_NODE = 200,
    TICKS_PER_SORTED_STATE = 100,
    TICKS_PER_STATE_COPY = 16,
    SET_WORDS_PER_TICK = 2,
    TICKS_PER_NODE = 8,
    TICKS_PER_READING = 8,
    TICKS_PER_EDGE = 6,
    TICKS_PER_POSITION = 2,

    /* The classic schedulers. */
    SCALAR_BYTES = 8,     /* The list scheduler runs nodes this small first, as it would scalars. */
    VOLUME_DIVISOR = 1000 /* Scales bytes times lifetime down to fit an integer key. */
};

/* How many quarters of a beam's score are increments rather than live bytes. No one mix suits all
 * graphs, so each beam draws one. */
static const int INCREMENT_QUARTERS[] = {2, 0, 3, 1};

#endif
