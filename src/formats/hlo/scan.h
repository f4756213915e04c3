/* The tokens of HLO text. A scanner has always skipped any space and comments. */
#ifndef SNUG_FORMATS_HLO_SCAN_H
#define SNUG_FORMATS_HLO_SCAN_H

#include "formats/hlo/module.h"

enum {
    MAX_HLO_NESTING = 64
};

struct scanner {
    const struct text *text;
    const char *at;
    const char *last_end; /* The end of the last token taken. */
    snug_error *err;
};

#define NO_KEY ((struct slice){NULL, NULL})

#define BAD_HLO(scanner, at, ...) BAD_TEXT((scanner)->text, at, (scanner)->err, __VA_ARGS__)

const char *snug_hlo_skip_space(const char *at);

/* Returns the end of the name or word at `at`, which may be empty. */
const char *snug_hlo_skip_word(const char *at);

static inline void advance_to(struct scanner *scanner, const char *end)
{
    scanner->last_end = end;
    scanner->at = snug_hlo_skip_space(end);
}

static inline bool take(struct scanner *scanner, char mark)
{
    bool found = *scanner->at == mark;
    if (found)
        advance_to(scanner, scanner->at + 1);
    return found;
}

bool snug_hlo_take_word(struct scanner *scanner, const char *word);
snug_status snug_hlo_expected(const struct scanner *scanner, const char *what);
snug_status snug_hlo_expect(struct scanner *scanner, char mark);

/* Reads a name, without its '%'. */
snug_status snug_hlo_name(struct scanner *scanner, const char *what, struct slice *name);
snug_status snug_hlo_number(struct scanner *scanner, uint64_t *number);
snug_status snug_hlo_value(struct scanner *scanner, struct slice key, struct slice *value);

/* Reads an index such as {1,0}, and gives its node in the shape. */
snug_status snug_hlo_index(struct scanner *scanner, const struct shape *shape, uint32_t *node);

typedef VEC(struct shape) shape_vec;

bool snug_hlo_at_shape(const struct scanner *scanner);

/* Adds the shape's nodes. Dimensions come from `pool`, and so does the vector's growth. */
snug_status snug_hlo_shape(struct pool *pool, struct scanner *scanner, shape_vec *nodes);

/* Infers the shape of an instruction that is written without one, if its operands determine it. */
snug_status snug_hlo_infer_shape(const struct module *module, const struct scanner *scanner,
                                 struct instruction *instruction);

#endif
