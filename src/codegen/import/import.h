/* Each builds the network of a model in one format. */
#ifndef SNUG_CODEGEN_IMPORT_IMPORT_H
#define SNUG_CODEGEN_IMPORT_IMPORT_H

#include "codegen/network/network.h"
#include "formats/model.h"

void snug_import_onnx(struct network *net, const snug_model *model);
void snug_import_nntrainer(struct network *net, const snug_model *model);
/* For training. In inference the file's own operations are lowered, for TFLite Micro's bits. */
void snug_import_tflite(struct network *net, const snug_model *model);

/* Fills in `imported`, whose own graph the caller destroys even after a failure. */
snug_status snug_import(struct pool *pool, const snug_model *model, const snug_compiling *how,
                        struct imported *imported, snug_error *err);

/* An operator of a graph whose reader lists its operations, and has the batch first everywhere. */
struct listed_site {
    struct network *net;
    const snug_graph *graph;
    const struct op *op;
    const struct operation *operation;
    struct term *terms; /* For each tensor. */
    /* Gives a constant its term. */
    struct term (*load)(struct listed_site *it, uint32_t id);
};

struct listed_rule {
    const char *opcode; /* NULL after the last, whose function is for all other opcodes. */
    struct term (*import)(struct listed_site *it);
};

/* A rule gives output 0, and sets the terms of any others. */
void snug_import_listed(struct listed_site *it, const struct operation *operations,
                        const struct listed_rule *rules);
struct term snug_listed_input(struct listed_site *it, size_t index);
/* With the batch of one pass. */
struct extents snug_listed_shape(struct listed_site *it, uint32_t id);

static inline struct extents listed_output(struct listed_site *it)
{
    return snug_listed_shape(it, it->op->outputs.at[0]);
}

static inline double listed_real(const struct listed_site *it, const char *name, double otherwise)
{
    return setting_among(it->operation->settings, it->operation->setting_count, name, otherwise);
}

static inline int32_t listed_int(const struct listed_site *it, const char *name, int32_t otherwise)
{
    return (int32_t)listed_real(it, name, otherwise);
}

static inline bool is_listed_as(const struct listed_site *it, const char *opcode)
{
    return strcmp(it->operation->opcode, opcode) == 0;
}

#endif
