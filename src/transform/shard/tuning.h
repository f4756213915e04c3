/* The limits that keep the choice of layouts small, and its numbers in range. */
#ifndef SNUG_TRANSFORM_SHARD_TUNING_H
#define SNUG_TRANSFORM_SHARD_TUNING_H

enum {
    /* Dimensions of a tensor that are tried on each mesh axis. Its layouts are all their
     * combinations. */
    MAX_SPLITS = 8,
    /* Candidates of one operator. Each adds a column to the cost table of every operand. */
    MAX_CANDIDATES = 256
};

/* Costs are scaled so that the slowest solution costs about this, far below SNUG_FORBIDDEN. */
static const double FULL_SCALE = 1e15;

/* Caps on one run's time and on an operator's runs, so that sums of their products stay finite. */
static const double MAX_RUN_SECONDS = 1e60, MAX_RUNS = 1e18;

#endif
