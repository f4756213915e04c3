/* A region's scheduling DAG: only what decides the live bytes of any order. Nodes allocate, and
 * alias classes die with their last reader. A tensor and its full-size views are one class.
 *
 *     node          reads    allocates   live before   height
 *     a = conv(x)   x (4)    8           4             12
 *     v = view(a)   a        nothing     8              8
 *     y = relu(v)   a        8           8              8   a dies, so y saves 8 by lying on it
 */
#ifndef SNUG_ANALYSIS_DAG_H
#define SNUG_ANALYSIS_DAG_H

#include "base/arith.h"
#include "ir/graph/graph.h"

struct reading {
    uint64_t saving; /* The bytes saved by writing over the alias class, if it dies here. */
    uint32_t alias_class;
};

struct dag_node {
    struct ids predecessors, successors;
    uint32_t first_reading, end_reading;
    uint64_t allocated;
    uint64_t transient; /* The part of that which is freed right after it. */
    uint64_t max_saving;
    uint32_t glued; /* A node that follows it at once in some optimal order, or SNUG_NONE. */
};

struct alias_class {
    uint64_t bytes;
    uint32_t producer; /* SNUG_NONE if it is there at the start. */
    bool is_kept;      /* It never dies. */
    struct ids readers;
};

/* Nodes are numbered in the region's given order. */
struct dag {
    struct dag_node *nodes;
    uint32_t node_count;
    VEC(struct alias_class) classes;
    VEC(struct reading) readings;
    uint64_t initial; /* Bytes live at the start. */
    uint64_t padding; /* The padding that may be saved, since a memory's top buffer needs none. */
    bool is_exact;    /* No plan needs less than its order's peak minus that padding. */
};

/* `extra` holds, for each operator, bytes that it needs beside its tensors. `class_of` is scratch
 * with an entry for each tensor, and `node_of` for each operator. */
struct dag_source {
    const snug_graph *graph;
    const snug_options *options;
    const uint64_t *extra;
    uint32_t *class_of, *node_of;
};

snug_status snug_dag_of(struct pool *pool, const struct dag_source *source, uint32_t id,
                        struct dag *dag);

/* Gives the nodes these edges, each from a node to one that must run first. `edges` is left
 * reversed. */
snug_status snug_link_nodes(struct pool *pool, link_vec *edges, struct dag *dag);

/* The net bytes that a node adds, if each reader frees an equal share of an alias class. OneFlow
 * calls this the memory increment. */
int64_t snug_increment_of(const struct dag *dag, const struct dag_node *node);

/* A node's height is the live bytes while it runs. */
static inline uint64_t height_with(const struct dag_node *node, uint64_t live, uint64_t saving)
{
    return live + node->allocated - MIN(saving, node->max_saving);
}

/* An order, and the bytes along it. */
struct schedule {
    uint32_t *nodes, *position;
    uint64_t *live;         /* Before each position, and after the last. */
    uint64_t *height;       /* The live bytes during each position. */
    uint32_t *last_reading; /* For each alias class: the position of its last reader. */
    uint64_t peak;
    uint32_t peak_count, first_peak;
};

snug_status snug_schedule_create(struct pool *pool, const struct dag *dag,
                                 struct schedule *schedule);

/* Computes the other fields from `nodes`. */
void snug_measure(const struct dag *dag, struct schedule *schedule);

/* The same in two steps, for when only the positions [first, end) have changed. */
void snug_measure_stretch(const struct dag *dag, struct schedule *schedule, uint32_t first,
                          uint32_t end);
void snug_find_peak(const struct dag *dag, struct schedule *schedule);

/* Measures `trial`, and swaps the two if its peak is lower, or is equal but reached less often. */
bool snug_keep_lower(const struct dag *dag, struct schedule *best, struct schedule *trial);

#endif
