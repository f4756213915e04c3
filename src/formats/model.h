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

/* Memory use that was measured on a runtime, as a row of the summary. */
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
    /* For a training step, these three give its forward graph, that graph's format, and the
     * options that derived it. */
    const snug_graph *forward;
    const struct format *forward_format;
    snug_train_options training;
    const struct tiled *tiled;  /* NULL unless it came from tiling. */
    struct compiled *compiled;  /* NULL unless it came from compiling. */
    const snug_model *original; /* In either case, the model that it was made from. */
    uint64_t added_overhead;    /* How much more runtime data it needs than the original. */
    const snug_heap *heap;      /* For a trace: the events behind its buffers. */
    snug_buffers buffers;
    const uint32_t *arenas; /* For each buffer, the arena of its offset. NULL: all in the first. */
    snug_choices *choices;  /* Of a sharding instance, which has no graph and no buffers. */
    uint64_t usage_limit;   /* That instance's memory limit, or SNUG_UNSET. */
    const struct runtime_model *runtime; /* NULL unless its runtime adds to a plan. */
    bool carries_plan;                   /* Its file has offsets. */
    bool records_keep_inputs;            /* Its file asks that inputs are never overwritten. */
    bool has_open_sizes;                 /* Its file lets an application resize an input. */
    const char *broken_plan;             /* Why the plan in its file cannot be used, or NULL. */
    const char *obstacle;                /* Why its runtime cannot run it, or NULL. */
    bool is_partly_unknown;              /* Something that takes memory has no known size. */
    const char *kernels;                 /* The family that its graph is for; NULL: every family. */
    const char *recorded_kernels;        /* The only family for which that plan holds, or NULL. */
    uint64_t constant_bytes; /* If the graph's constants would overstate them; else 0. */
    const char *caveat;      /* A sentence for the summary, or NULL. */
    struct observed observed[2];
    snug_optimizer optimizer;              /* The one that its file names. */
    const snug_load_options *load_options; /* Valid only while reading, except for ONNX. */
    /* Reads a file that the model refers to. NULL if the model came from memory or a pipe. */
    snug_status (*read_file)(struct pool *pool, const char *path, struct bytes *bytes,
                             snug_error *err);
    bool lacks_weights;  /* Its bytes may change with the file, so they are not read again. */
    struct bytes mapped; /* The mapping of its file, or of a copy; else empty. */
    /* Drops the mapped pages that were read, and prefetches `next`. NULL if nothing is mapped. */
    void (*release_pages)(struct bytes mapped, struct bytes next);
    struct external_data *external_data; /* The files that hold an ONNX model's weights, or NULL. */
    /* Gives the content of one of them. */
    snug_status (*read_data_file)(const snug_model *model, const char *location,
                                  struct bytes *bytes, snug_error *err);
    const struct splices *splices; /* While saving: edits to its references to those files. */
    void *details;                 /* The format's own. */
    /* Owned fields come last, because snug_borrow_model copies everything above. */
    snug_model *parent; /* The model that it borrows from. A parent outlives its children. */
    atomic_uint child_count;
    void (*close_files)(snug_model *model); /* May be NULL. */
    snug_graph *own_graph, *own_earlier[2]; /* The latter are those that it was made from. */
    snug_heap *own_heap;
};

/* A model as one family of kernels runs it. Tensors and operators keep their numbers. */
struct specialised {
    const snug_graph *graph;
    snug_graph *own_graph; /* For the caller to destroy, even after a failure. May be NULL. */
    const struct runtime_model *runtime;
    const char *kernels; /* The family's name, a static string. */
    bool has_added_tensors;
};

struct cost_model;
struct tiled_program;

/* The firmware that a model is tiled for. Each field may be NULL. */
struct tiled_for {
    const char *cpu, *kernels;
    const char *timed_kernels; /* The kernels to estimate time for, if not `kernels`. */
};

/* What a format provides if its models can be written back in tiles. */
struct tiler {
    /* Gives the tiler its runtime's costs and restrictions. May be NULL. */
    snug_status (*add_cost_model)(const snug_model *model, const struct tiled_for *firmware,
                                  struct cost_model *cost_model, snug_error *err);
    /* Writes the tiled model, without a plan. If the format models its runtime, the main
     * region's operators are the program's nodes, in order. Otherwise `snug_name_of_node` matches
     * them. */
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

/* `head` is the number of bytes for the tensors. */
static inline uint64_t whole_arena(uint64_t head, const struct own_data *data)
{
    return MAX(saturating_add(head, data->tail), data->setup);
}

/* What a format provides if its runtime's whole arena is known for some processors. */
struct processors {
    /* Replaces both names by static strings. `*kernels` may be NULL; it becomes one build's name.
     */
    snug_status (*choose_kernels)(const char **cpu, const char **kernels, snug_error *err);
    /* Uses the plan's order of operators, or the file's if `plan` is NULL. */
    snug_status (*measure)(struct pool *pool, const snug_model *model, const char *cpu,
                           const char *kernels, const snug_plan *plan, struct own_data *data,
                           snug_error *err);
    const char *common[COMMON_CPUS]; /* For a summary that names none, the most common first. */
    const char *widest;              /* The processor with the largest runtime structures. */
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
    /* Fills in `operations`, which has a zeroed entry for each operator. May be NULL. */
    snug_status (*list_operations)(struct pool *pool, const snug_model *model,
                                   struct operation *operations, snug_error *err);
    const struct tiler *tiler;           /* May be NULL. */
    const struct processors *processors; /* May be NULL. */
    /* These two recognise another planner's plan, and read it into an empty plan. May be NULL. */
    bool (*owns_foreign_plan)(const struct text *text);
    snug_status (*read_foreign_plan)(struct pool *scratch, const snug_model *model,
                                     const struct text *text, snug_plan *plan, snug_error *err);
    const char *constants_are;           /* The summary's word for constants, or NULL. */
    const char *runtime_name;            /* The runtime to compare with, or NULL. */
    snug_algorithm own_algorithm;        /* Imitates that runtime's planner. Else AUTO. */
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

/* It would mislead to say that a model fits if its runtime cannot run it. Plans with reruns or
 * a target are for other runtimes, so they are allowed. */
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
/* Makes the empty `view` a shallow copy of `model`. */
void snug_borrow_model(snug_model *view, const snug_model *model);
void snug_adopt_parent(snug_model *model, const snug_model *parent);
void snug_destroy_model(snug_model *model);

/* Gives the graph for one family of kernels. If `kernels` is NULL, or the format has no
 * families, that is the model's own graph. */
snug_status snug_specialise(struct pool *pool, const snug_model *model, const char *kernels,
                            struct specialised *specialised, snug_error *err);

/* For kernels that were only inferred from the processor. Firmware is often built without them,
 * so any sharing must be safe for the runtime's own kernels too. That costs a few dozen bytes at
 * most. */
snug_status snug_specialise_for_presumed(struct pool *pool, const snug_model *model,
                                         const char *kernels, struct specialised *specialised,
                                         snug_error *err);

/* For a plan that another runtime follows: the kernels' scratch becomes tensors of the graph. */
snug_status snug_leave_runtime(struct pool *pool, struct specialised *specialised, snug_error *err);

/* Moves into the plan, which may be NULL, what it needs of `specialised`, and frees the rest. */
void snug_finish_with(struct specialised *specialised, snug_plan *plan);

/* Turns on the options that are recorded in the model's file. */
static inline void add_recorded_options(const snug_model *model, snug_options *options)
{
    options->keep_inputs |= model->records_keep_inputs && !options->overwrite_inputs;
}

#endif
