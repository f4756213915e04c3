/* An HLO module, parsed. Instructions and computations are numbered in the order that they end in
 * the text, so everything that one uses has a lower number. */
#ifndef SNUG_FORMATS_HLO_MODULE_H
#define SNUG_FORMATS_HLO_MODULE_H

#include <string.h>

#include "formats/model.h"

struct slice {
    const char *begin, *end; /* NULL if absent. */
};

/* A shape is a run of nodes: a tuple, then its elements depth first. Each node is one buffer. */
struct shape {
    uint64_t bytes;     /* Of a tuple, its table. */
    uint64_t signature; /* A hash of the type, dimensions and layout. */
    const char *type;   /* NULL for a tuple. */
    const int64_t *dimensions;
    uint32_t rank;  /* Of a tuple, its elements. */
    uint32_t nodes; /* With itself. */
    uint32_t memory_space;
    uint32_t order; /* Its dimensions in memory, four bits each, the most major lowest. */
};

/* Of a layout with tiles, sizes known only at run time, or more than eight dimensions. */
#define NO_ORDER UINT32_MAX

typedef VEC(struct slice) slice_vec;

struct instruction {
    const char *name, *opcode;
    const struct shape *shape;
    struct ids operands, control;
    struct ids callees;     /* For a while, condition and body; for a conditional, true first. */
    struct slice statement; /* Absent if it is written inside another. */
    struct slice attributes;
    const char *place; /* For messages. */
    uint32_t number;   /* Of a parameter, or of the element that it gets. */
    uint32_t position; /* In its computation. */
    bool is_shorthand; /* A get-tuple-element that is written as an operand, such as %p#0. */
};

struct computation {
    const char *name;
    struct ids instructions, parameters;
    uint32_t root;
    struct slice body; /* Between its braces. */
    bool is_inline, marks_root;
};

struct module {
    struct pool *pool;
    struct text text;
    struct slice header; /* Its attributes; empty but there, if it has only a name. */
    VEC(struct instruction) instructions;
    VEC(struct computation) computations;
    uint32_t entry;
    slice_vec file_names, file_locations, stack_frames; /* The tables' rows. */
};

snug_status snug_hlo_parse(struct pool *scratch, struct module *module, snug_error *err);

/* Whether its shape matches its operands and its computations. */
bool snug_hlo_is_valid(const struct module *module, const struct instruction *instruction);

/* The value of `key` among attributes, or among the fields inside a pair of braces. */
struct slice snug_hlo_attribute(struct slice attributes, const char *key);

/* Whether they are the same but for their layouts. A TPU may mix bf16 and f32. */
bool snug_hlo_alike(const struct shape *a, const struct shape *b);
bool snug_hlo_same_type(const char *a, const char *b);
bool snug_hlo_same_dimensions(const struct shape *a, const struct shape *b);

/* 0 for a tuple. */
uint64_t snug_hlo_element_count(const struct shape *shape);

/* Of an element, whether or not a layout packs it. */
int snug_hlo_bits_of(const char *type);

/* For messages: such as "f32[2,3]", or "a tuple". */
struct shape_text {
    char text[120];
};

struct shape_text snug_hlo_shape_text(const struct shape *shape);

/* Take the next number off the front; `fallback` if there is none. The second keeps to 32 bits, so
 * that products are safe. */
int64_t snug_hlo_next_size(struct slice *list, int64_t fallback);
int64_t snug_hlo_next_number(struct slice *list, int64_t fallback);

/* Whether the word is in its backend_config, in any case. */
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
