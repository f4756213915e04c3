/* Tiling's tuning constants, found by trial on microcontroller models. Where a comment says 1/n,
 * the constant is n. */
#ifndef SNUG_TRANSFORM_TILE_TUNING_H
#define SNUG_TRANSFORM_TILE_TUNING_H

enum {
    /* Fusion groups. These also size arrays. */
    MAX_GROUP_OPS = 40,   /* Halos grow with depth, so a longer group seldom pays. */
    MAX_GROUP_INPUTS = 8, /* Each is sliced for each tile. */
    MAX_SIDE_RESULTS = 3, /* Each is live from the first tile on, so more seldom pay. */
    MAX_TILES = 64,       /* Each tile adds operators, whose overhead soon outweighs the saving. */
    MAX_COLUMNS = 3,      /* Column tiles are copied in and out, so there are few. */
    MAX_IDLE_OPS = 12,    /* A group ends after this many in a row that fit untiled. */
    SHORT_GROUP_OPS = 4,  /* The longest group once the search has spent its work. */
    ENOUGH_ROWS = 4,      /* With fewer rows, tiles of columns are tried too. */
    COVER_TICKS = 150000, /* The work for one ceiling at effort 0. Each level doubles it. */
    SIDE_RESULTS_SHARE = 2, /* Groups with side results get 1/n of that work on top. */

    /* The search over ceilings. */
    CEILING_STEP = 8,        /* The ceiling falls by 1/n at each step. */
    FRUITLESS_ROUNDS = 2,    /* The descent ends after this many in a row. */
    MANY_NODES = 64,         /* A scheme that adds more is slow to plan, so fewer are tried. */
    ESTIMATE_ERROR = 8,      /* An estimate 1/n worse may still give the best plan. */
    BALANCE_PRECISION = 256, /* Tiles are balanced to within 1/n of the ceiling. */

    /* Planning the candidates. */
    NEGLIGIBLE_WORK = 500,  /* 1/n of the model's work. */
    NEGLIGIBLE_BYTES = 256, /* 1/n of the ceiling. */
    COST_TOLERANCE = 8,     /* Work or file bytes within 1/n count as equal. */
    PACKING_SLACK = 64,     /* A plan within 1/n of its estimate has packed well. */
    MAX_FLIPPED_GROUPS = 4, /* With more groups, reversing one seldom helps packing. */
    OPTIMISM = 32,          /* A plan may beat its estimate by 1/n. */
    FITTING_CANDIDATES = 6, /* With a capacity: the cheapest this many are tried first. */

    /* Without a runtime, this many operators cost as much as the largest tensor. */
    OPS_WORTH_A_TENSOR = 4096
};

/* A shortest path cannot enforce the limits on work and file size, so it is found once for each
 * pair of these Lagrange multipliers. The highest come first, so that of similar schemes the
 * cheapest is kept. The first are bytes of overhead for each byte of file. The second are the cost
 * of doubling the model's work, as multiples of the ceiling. */
static const double FILE_WEIGHTS[] = {4, 0.5, 0};
static const double WORK_WEIGHTS[] = {1e7, 100, 20, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.002};

#endif
