/* The binary operators and the comparisons. */
#ifndef SNUG_KERNELS_COMBINATIONS_H
#define SNUG_KERNELS_COMBINATIONS_H

enum combination {
    COMBINE_ADD,
    COMBINE_SUBTRACT,
    COMBINE_MULTIPLY,
    COMBINE_DIVIDE,
    COMBINE_MAXIMUM,
    COMBINE_MINIMUM,
    COMBINE_SQUARED_DIFFERENCE,
    COMBINE_PRELU
};

/* A comparison is the set of outcomes for which it holds. */
enum comparison_outcome {
    OUTCOME_LESS = 1,
    OUTCOME_EQUAL = 2,
    OUTCOME_GREATER = 4,
    OUTCOME_UNORDERED = 8
};

#endif
