/* An HLO module, parsed. Instructions and computations are numbered in the order that they end in
 * the text, so everything that one uses has a lower number. */
#ifndef SNUG_FORMATS_HLO_MODULE_H
#define SNUG_FORMATS_HLO_MODULE_H

#include <string.h>

#include "formats/model.h"

struct slice {
    const char *begin, *end; /* NULL if absent. */
};

/* A shape is an array of nodes in preorder. Each node is one buffer.
 *
 *     (f32[2], (s32[], f32[4]))        node 0: the outer tuple    3: s32[]
 *                                           1: f32[2]             4: f32[4]
 *                                           2: the inner tuple
 */
struct shape {
    uint64_t bytes;     /* For a tuple, the size of its table of pointers. */
    uint64_t signature; /* A hash of the type, dimensions and layout. */
    const char *type;   /* NULL for a tuple. */
    const int64_t *dimensions;
    uint32_t rank;  /* For a tuple, the number of its elements. */
    uint32_t nodes; /* The size of its subtree, itself included. */
    uint32_t memory_space;
    /* The order of its dimensions in memory: four bits each, with the most major in the lowest
     * bits. */
    uint32_t order;
};

/* The `order` of a shape with tiles, with dynamic sizes, or with more than eight dimensions. */
#define NO_ORDER UINT32_MAX

typedef VEC(struct slice) slice_vec;

struct instruction {
    const char *name, *opcode;
    const struct shape *shape;
    struct ids operands, control;
    struct ids callees;        /* For a while, condition and body; for a conditional, true first. */
    struct slice statement;    /* Absent if it is written inside another. */
    struct slice operand_list; /* Between its parentheses. Absent for a constant or a parameter. */
    struct slice attributes;
    const char *place; /* For messages. */
    uint32_t number;   /* A parameter's number, or the index of a get-tuple-element. */
    uint32_t position; /* Its index in its computation. */
    bool is_shorthand; /* A get-tuple-element that is written as an operand, such as %p#0. */
};

struct computation {
    const char *name;
    struct ids instructions, parameters;
    uint32_t root;
    const char *start; /* Of its name, or of ENTRY. NULL if it is inline or bare instructions. */
    struct slice body; /* Between its braces. */
    bool is_inline, marks_root;
};

struct module {
    struct pool *pool;
    struct text text;
    /* The module's attributes. Empty, and not absent, if the header has only a name. */
    struct slice header;
    VEC(struct instruction) instructions;
    VEC(struct computation) computations;
    uint32_t entry;
    /* The rows of the tables of source locations. */
    slice_vec file_names, file_locations, stack_frames;
};

snug_status snug_hlo_parse(struct pool *scratch, struct module *module, snug_error *err);
snug_status snug_hlo_validate(struct pool *scratch, const struct module *module, snug_error *err);

/* Whether its shape matches its operands and its computations. */
bool snug_hlo_is_valid(const struct module *module, const struct instruction *instruction);

/* The value of `key` among attributes, or among the fields inside a pair of braces. */
struct slice snug_hlo_attribute(struct slice attributes, const char *key);

/* Whether two shapes are the same apart from their layouts. A TPU may mix bf16 and f32. */
bool snug_hlo_compatible(const struct shape *a, const struct shape *b);
bool snug_hlo_same_type(const char *a, const char *b);
bool snug_hlo_same_dimensions(const struct shape *a, const struct shape *b);

/* Whether two shapes have the same tree of nodes, with the same sizes. */
bool snug_hlo_same_buffers(const struct shape *a, const struct shape *b);

/* 0 for a tuple. */
uint64_t snug_hlo_element_count(const struct shape *shape);

/* The bits in one element, whether or not a layout packs it; -1 if there is no such type. */
int snug_hlo_bits_of(const char *type);

/* For messages: such as "f32[2,3]", or "a tuple". */
struct shape_text {
    char text[120];
};

struct shape_text snug_hlo_shape_text(const struct shape *shape);

/* These take the next number off the front, or return `fallback` if there is none. The second stays
 * within 32 bits, so that products cannot overflow. */
int64_t snug_hlo_next_size(struct slice *list, int64_t fallback);
int64_t snug_hlo_next_number(struct slice *list, int64_t fallback);

/* The first number in an attribute, within 32 bits; or `fallback`. */
int64_t snug_hlo_number_in(struct slice attributes, const char *key, int64_t fallback);

/* A bit for each dimension that an attribute lists. */
uint64_t snug_hlo_axes_in(struct slice attributes, const char *key);

/* The lists in the attribute "window". Each has a number for each dimension; `paddings` has two. */
struct hlo_window {
    struct slice sizes, strides, paddings, base_dilations, dilations;
};

struct hlo_window snug_hlo_window(const struct instruction *instruction);

/* Whether the word is in the instruction's backend_config, ignoring case. */
bool snug_hlo_config_mentions(const struct instruction *instruction, const char *word);

/* Where the label lies in one part of "b01f_01io->b01f"; -1 if nowhere. */
int64_t snug_hlo_axis_of(struct slice labels, int part, char label);

/* Where an instruction comes from, such as "model.py:12"; NULL if its metadata does not say. */
snug_status snug_hlo_source(struct pool *pool, const struct module *module,
                            const struct instruction *instruction, const char **source);

static inline const struct instruction *instruction_at(const struct module *module, uint32_t id)
{
    return &module->instructions.at[id];
}

static inline const struct instruction *
operand_of(const struct module *module, const struct instruction *instruction, size_t index)
{
    return instruction_at(module, instruction->operands.at[index]);
}

static inline bool is_op(const struct instruction *instruction, const char *opcode)
{
    return instruction->opcode[0] == opcode[0] && strcmp(instruction->opcode, opcode) == 0;
}

static inline bool spells(struct slice slice, const char *word)
{
    return slice.begin && (size_t)(slice.end - slice.begin) == strlen(word) &&
           memcmp(slice.begin, word, strlen(word)) == 0;
}

/* The node of a tuple's element; SNUG_NONE if there is no such element. */
static inline uint32_t element_node(const struct shape *tuple, uint64_t index)
{
    uint32_t node = 1;
    if (tuple->type || index >= tuple->rank)
        return SNUG_NONE;
    if (tuple->nodes == tuple->rank + 1)
        return node + (uint32_t)index;
    while (index-- > 0)
        node += tuple[node].nodes;
    return node;
}

#endif
