/* The state shared by the files that read a graph file. */
#ifndef SNUG_FORMATS_NATIVE_GRAPH_READER_H
#define SNUG_FORMATS_NATIVE_GRAPH_READER_H

#include "base/bounds.h"
#include "formats/codec/json/json.h"
#include "formats/native/graph/graph_file.h"

struct graph_reader {
    struct json json;
    snug_graph *graph;
    /* False in format 1, where the keys of descriptions.c may be the user's own. */
    bool has_descriptions;
    VEC(json_value) tensor_places, op_places;
    id_vec marked_inputs, marked_outputs; /* The tensors whose "kind" says so. */
    id_vec inputs, outputs, scratch, after, regions;
    VEC(snug_sharing) sharing;
};

snug_status snug_read_operands(struct graph_reader *reader, json_value list, const char *what,
                               id_vec *tensors);
snug_status snug_read_op(struct graph_reader *reader, json_value object, uint32_t region);

struct stated_attributes {
    snug_attributes attributes;
    snug_window windows[MAX_RANK];
    uint32_t permutation[MAX_RANK];
};

/* `rank` is that of the operator's first input. */
snug_status snug_read_attributes(const struct graph_reader *reader, json_value object, size_t rank,
                                 struct stated_attributes *stated);
snug_status snug_read_quantisation(const struct graph_reader *reader, json_value object,
                                   snug_quantisation *quantisation);
snug_status snug_read_data(const struct graph_reader *reader, json_value object, snug_data *data);

#endif
