/* Tiling's tuning constants. The reasons say what each trades; the values were found by trial on
 * microcontroller models. A "part" is a divisor: 8 stands for an eighth. */
#ifndef SNUG_TRANSFORM_TILE_TUNING_H
#define SNUG_TRANSFORM_TILE_TUNING_H

enum {
    /* Fusion groups. These also size arrays. */
    MAX_GROUP_OPS = 40,    /* Halos grow with depth, so a longer group seldom pays. */
    MAX_GROUP_INPUTS = 8,  /* Each is sliced for each band. */
    MAX_SIDE_RESULTS = 3,  /* Each is live from the first band on, so more seldom pay. */
    MAX_BANDS = 64,        /* Each band adds operators, whose data soon outweigh the saving. */
    MAX_COLUMNS = 3,       /* Column tiles are copied in and out, so there are few. */
    MOST_IDLE_OPS = 12,    /* Operators in a row that fit untiled, after which a group ends. */
    SHORT_GROUP_OPS = 4,   /* The longest group once the search has spent its work. */
    ENOUGH_ROWS = 4,       /* With fewer rows, bands of columns are tried too. */
    COVER_TICKS = 150000,  /* The work for one ceiling at effort 0. Each level doubles it. */
    SIDE_RESULTS_PART = 2, /* Of that work: what groups with side results get on top of it. */

    /* The sweep over ceilings. */
    CEILING_STRIDE = 8,   /* A part of the ceiling, by which it falls each time. */
    FRUITLESS_ROUNDS = 2, /* In a row, after which a lower ceiling is not expected to gain. */
    MANY_NODES = 64, /* Added ones. Such schemes are slow to plan, so their ceilings lie wider. */
    ESTIMATE_ERROR = 8,         /* A part by which an estimate may lose and its plan still win. */
    EVEN_BANDS_PRECISION = 256, /* A part of the ceiling, to which bands are evened out. */

    /* Planning the candidates. */
    NEGLIGIBLE_WORK = 500,  /* A part of the model's work. */
    NEGLIGIBLE_BYTES = 256, /* A part of the ceiling. */
    ALIKE_COSTS = 8,        /* Added work or file bytes that differ by less than this part. */
    ALIKE = 64,             /* A plan within this part of its estimate has packed well. */
    MOST_TURNED = 4,        /* With more groups, turning one round seldom mends the packing. */
    OPTIMISM = 32,          /* A part by which a plan may beat its estimate. */
    FITTING_CANDIDATES = 6, /* Tried by rising work, before the smallest are. */

    /* Where no runtime says what an operator costs, this many cost as much as the largest tensor.
     */
    OPS_WORTH_A_TENSOR = 4096
};

/* A shortest path cannot enforce the limits on work and file size, so it is found once for each
 * pair of these Lagrange multipliers. The highest come first, so that of similar schemes the
 * cheapest is kept. The first are bytes of overhead for each byte of file. The second are the cost
 * of doubling the model's work, as multiples of the ceiling. */
static const double FILE_WEIGHTS[] = {4, 0.5, 0};
static const double WORK_WEIGHTS[] = {1e7, 100, 20, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.002};

#endif
