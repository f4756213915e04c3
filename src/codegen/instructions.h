/* The instructions that each thing takes which the lowerings count. bench/fit_instructions.py
 * writes the table. */
#ifndef SNUG_CODEGEN_INSTRUCTIONS_H
#define SNUG_CODEGEN_INSTRUCTIONS_H

enum instruction_set {
    SET_THUMB_1,
    SET_THUMB_2,
    SET_DSP,
    SET_HELIUM,
    SET_RISC_V,
    SET_RISC_V_WITH_FLOATS,
    SET_COUNT
};

static const struct price {
    const char *name;
    double on[SET_COUNT];
} PRICES[] = {
    {"call", {80, 80, 80, 80, 80, 80}},
    {"turn", {5, 5, 5, 5, 5, 5}},
    {"batch", {12, 12, 12, 12, 12, 12}},
    {"packed head", {6, 6, 6, 6, 6, 6}},
    {"narrowed output", {10, 10, 10, 10, 10, 10}},
    {"clipped output", {2, 2, 2, 2, 2, 2}},
    {"packed four", {25, 25, 25, 25, 25, 25}},
    {"packed sixteen", {90, 90, 90, 90, 90, 90}},
    {"packed head of sixteen", {90, 90, 90, 90, 90, 90}},
    {"filtered channel of a square", {36, 36, 36, 36, 36, 36}},
    {"filtered line", {2, 2, 2, 2, 2, 2}},
    {"filtered tap", {3.5, 3.5, 3.5, 3.5, 3.5, 3.5}},
    {"gathered byte", {1, 1, 1, 1, 1, 1}},
    {"edge byte", {1, 1, 1, 1, 1, 1}},
    {"copied byte", {1, 1, 1, 1, 1, 1}},
    {"total_int8", {4, 4, 4, 4, 4, 4}},
    {"convolution_float product", {5, 5, 5, 5, 5, 5}},
};

#endif
