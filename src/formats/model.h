/* A model as the formats see it, and what each format provides. */
#ifndef SNUG_FORMATS_MODEL_H
#define SNUG_FORMATS_MODEL_H

#include "formats/codec/text/out.h"
#include "formats/codec/text/text.h"
#include "ops/operation.h"
#include "pipeline/pipeline.h"
#include "snugfit/choice.h"
#include "snugfit/model.h"

/* The name of a model that came through a pipe. */
#define PIPED_NAME "standard input"

/* What a runtime was seen to take, as a row of the summary. */
struct observed {
    const char *label, *note;
    uint64_t bytes; /* 0: no row. */
};

struct snug_model {
    struct pool pool;
    const struct format *format;
    const char *name;
    const char *source;               /* The real path of the file that it came from, or NULL. */
    VEC(const char *) joined_sources; /* The same, of the models that it was joined from. */
    const snug_graph *graph;          /* NULL for bare buffers. */
    const snug_graph
        *forward; /* If the graph is a training step: what it was made from, and how. */
    const struct format *forward_format;
    snug_train_options training;
    const struct tiled *tiled;  /* If it came from tiling. */
    struct compiled *compiled;  /* If it came from compiling. */
    const snug_model *original; /* Then what it was made from, which applications have run. */
    uint64_t added_overhead;    /* To the runtime's own data, over the original's. */
    const snug_heap *heap;      /* Where the bare buffers come from, if from events. */
    snug_buffers buffers;
    const uint32_t *arenas; /* For each buffer, the arena of its offset. NULL: all in the first. */
    snug_choices *choices;  /* Of a sharding instance, which has no graph and no buffers. */
    uint64_t usage_limit;   /* Its limit, or SNUG_UNSET. */
    const struct runtime_model *runtime; /* NULL unless its runtime adds to a plan. */
    bool carries_plan;
    bool records_keep_inputs;
    bool has_open_sizes;          /* Its file lets an application resize an input. */
    const char *broken_plan;      /* Why the plan in its file cannot be used, or NULL. */
    const char *obstacle;         /* Why its runtime cannot run it, or NULL. */
    bool is_partly_unknown;       /* Something that takes memory has no known size. */
    const char *kernels;          /* The family that its graph is for; NULL: every family. */
    const char *recorded_kernels; /* The only family for which that plan holds, or NULL. */
    uint64_t constant_bytes;      /* If the graph's constants would overstate them; else 0. */
    const char *caveat;           /* A sentence for the summary, or NULL. */
    struct observed observed[2];
    snug_optimizer optimizer;              /* That the model asks for. */
    const snug_load_options *load_options; /* While it is read; an ONNX model keeps a copy. */
    /* For files that it names. NULL if it came from memory or a pipe. */
    snug_status (*read_file)(struct pool *pool, const char *path, struct bytes *bytes,
                             snug_error *err);
    bool lacks_weights;  /* Its bytes may change with the file, so they are not read again. */
    struct bytes mapped; /* Its file or a copy, if that is mapped. */
    /* Then this lets go of the pages that were read, and starts to fetch those of `next`. */
    void (*turn_pages)(struct bytes mapped, struct bytes next);
    struct external_data *external_data; /* The files that hold an ONNX model's weights, or NULL. */
    /* Gives the content of one of them. */
    snug_status (*read_data_file)(const snug_model *model, const char *location,
                                  struct bytes *bytes, snug_error *err);
    const struct splices *splices; /* While it is saved: how its references to them change. */
    void *details;                 /* The format's own. */
    /* What it owns comes last. */
    snug_model *parent; /* That it borrows from, which lasts until its children are destroyed. */
    atomic_uint child_count;
    void (*close_files)(snug_model *model); /* May be NULL. */
    snug_graph *own_graph, *own_forward, *own_source;
    snug_heap *own_heap;
};

/* A model as one family of kernels runs it. Tensors and operators keep their numbers. */
struct specialised {
    const snug_graph *graph;
    snug_graph *own_graph; /* For the caller to destroy, even after a failure. May be NULL. */
    const struct runtime_model *runtime;
    const char *kernels; /* The family's name, which lasts for ever. */
    bool has_added_tensors;
};

struct cost_model;
struct tiled_program;

/* Each may be NULL. */
struct tiled_for {
    const char *cpu, *kernels;
    const char *timed_kernels; /* Whose work counts, if not that of `kernels`. */
};

/* What a format provides if its models can be written back in tiles. */
struct tiler {
    /* Adds what its runtime charges and forbids to the access maps. May be NULL. */
    snug_status (*add_cost_model)(const snug_model *model, const struct tiled_for *firmware,
                                  struct cost_model *cost_model, snug_error *err);
    /* It has no plan. With a runtime, the main region's operators are the program's nodes, in
     * order. Without, `snug_name_of_node` tells which is which. */
    snug_status (*write)(struct pool *pool, const snug_model *model,
                         const struct cost_model *cost_model, const struct tiled_program *program,
                         struct out *out, snug_error *err);
    struct bytes (*bytes_of)(const snug_model *model);
};

/* What a runtime keeps in its arena beside the tensors and their scratch. */
struct own_data {
    uint64_t tail;
    uint64_t setup;      /* The whole arena that it needs while it sets up, whatever the plan. */
    const char *unknown; /* The name of something that these leave out, or NULL. */
};

/* With so many bytes for the tensors. */
static inline uint64_t whole_arena(uint64_t head, const struct own_data *data)
{
    return MAX(saturating_add(head, data->tail), data->setup);
}

/* What a format provides if its runtime's whole arena is known for some processors. */
struct processors {
    /* Replaces both by names that last for ever. `*kernels` may be NULL, and becomes one build's.
     */
    snug_status (*choose_kernels)(const char **cpu, const char **kernels, snug_error *err);
    /* With the plan's order, or for NULL the file's. */
    snug_status (*measure)(struct pool *pool, const snug_model *model, const char *cpu,
                           const char *kernels, const snug_plan *plan, struct own_data *data,
                           snug_error *err);
    const char *common[COMMON_CPUS]; /* For a summary that names none, the most common first. */
    const char *widest;              /* Its structures are the largest. */
};

/* A text format has `read_text` and a binary one `read_bytes`. */
struct format {
    const char *kind, *extension;
    bool (*owns_bytes)(struct bytes bytes);
    bool (*owns_text)(const struct text *text);
    bool is_mapped; /* It reads little of a large file, and needs no zero after the bytes. */
    /* The bytes last as long as the model. */
    snug_status (*read_bytes)(struct pool *scratch, snug_model *model, struct bytes bytes,
                              snug_error *err);
    snug_status (*read_text)(struct pool *scratch, snug_model *model, const struct text *text,
                             snug_error *err);
    /* The model's own graph allows only what is safe for every family. May be NULL. */
    snug_status (*specialise)(struct pool *pool, const snug_model *model, const char *kernels,
                              bool is_presumed, struct specialised *specialised, snug_error *err);
    /* Writes the model with the plan in it. May be NULL. */
    snug_status (*rewrite)(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           struct out *out, snug_error *err);
    bool rewrites_reruns;
    /* For a compiled model: SNUG_OUTPUT_SOURCE, _HEADER and _SELF_TEST. Else NULL. */
    snug_status (*write_c)(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           snug_output output, struct out *out, snug_error *err);
    /* Fills in one, which starts zeroed, for each operator. May be NULL. */
    snug_status (*list_operations)(struct pool *pool, const snug_model *model,
                                   struct operation *operations, snug_error *err);
    const struct tiler *tiler;           /* May be NULL. */
    const struct processors *processors; /* May be NULL. */
    /* Another planner's plan for the model, which is read into an empty plan. May be NULL. */
    bool (*owns_foreign_plan)(const struct text *text);
    snug_status (*read_foreign_plan)(struct pool *scratch, const snug_model *model,
                                     const struct text *text, snug_plan *plan, snug_error *err);
    const char *constants_are;           /* What to call them; NULL is "constants". */
    const char *runtime_name;            /* Whose own planner to compare with, or NULL. */
    snug_algorithm own_algorithm;        /* That estimates it, in the order given. Else AUTO. */
    const char *not_counted;             /* What else takes memory when the model runs. */
    const char *not_counted_for_kernels; /* The same, once a family of kernels is known. */
};

static inline const char *not_counted_in(const snug_model *model, const snug_plan *plan)
{
    if (plan->account.arena.total)
        return "the stack and the interpreter object";
    return plan->kernels ? model->format->not_counted_for_kernels : model->format->not_counted;
}

static inline bool is_arena_known(const snug_model *model, const snug_plan *plan)
{
    return !plan->account.arena.unknown && !model->is_partly_unknown;
}

static inline snug_status refuse_instance(const snug_model *model, snug_error *err)
{
    return model->choices
               ? BAD_INPUT(
                     err,
                     "%s: this is a sharding instance, which has no tensors: use snugfit shard",
                     model->name)
               : SNUG_OK;
}

/* A pin holds a buffer in the first arena, so offsets in several cannot serve as pins. */
static inline snug_status refuse_pins_in_arenas(const snug_model *model, snug_error *err)
{
    return model->arenas ? BAD_INPUT(err,
                                     "%s: its offsets lie in several arenas, and only the first "
                                     "takes pins: check it alone, or remove the column offset",
                                     model->name)
                         : SNUG_OK;
}

/* No arena holds a model that its runtime cannot run. Reruns and targets are for other runtimes. */
static inline snug_status refuse_unrunnable(const snug_model *model, const snug_options *options,
                                            snug_error *err)
{
    return model->obstacle && options->capacity != SNUG_UNSET && !options->target &&
                   !options->recompute
               ? BAD_INPUT(err, "%s: %s. To plan its tensors all the same, give no capacity",
                           model->name, model->obstacle)
               : SNUG_OK;
}

snug_status snug_create_model(const snug_allocator *allocator, const char *name,
                              snug_model **model);
/* Makes an empty model the same as another, of which it owns nothing. */
void snug_borrow_model(snug_model *view, const snug_model *model);
void snug_adopt_parent(snug_model *model, const snug_model *parent);
void snug_destroy_model(snug_model *model);

/* For NULL, or a format that knows no families, gives the model as it is. */
snug_status snug_specialise(struct pool *pool, const snug_model *model, const char *kernels,
                            struct specialised *specialised, snug_error *err);

/* For kernels that a processor only implies. Firmware is often built without them, so what shares
 * must be safe for the runtime's own kernels too. That costs a few dozen bytes at most. */
snug_status snug_specialise_for_presumed(struct pool *pool, const snug_model *model,
                                         const char *kernels, struct specialised *specialised,
                                         snug_error *err);

/* For a plan that another runtime follows: the kernels' scratch becomes tensors of the graph. */
snug_status snug_leave_runtime(struct pool *pool, struct specialised *specialised, snug_error *err);

/* Gives the plan, which may be NULL, what it needs of this, and frees the rest. */
void snug_finish_with(struct specialised *specialised, snug_plan *plan);

/* Adds what the model's file asks of every plan. */
static inline void heed_record(const snug_model *model, snug_options *options)
{
    options->keep_inputs |= model->records_keep_inputs && !options->overwrite_inputs;
}

#endif
