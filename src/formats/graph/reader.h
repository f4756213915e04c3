/* What reading a graph file's operators shares with reading the rest. */
#ifndef SNUG_FORMATS_GRAPH_READER_H
#define SNUG_FORMATS_GRAPH_READER_H

#include "formats/graph/graph_file.h"
#include "formats/json/json.h"

struct reader {
    struct json json;
    snug_graph *graph;
    VEC(json_value) tensor_places, op_places;
    id_vec marked_inputs, marked_outputs; /* By their "kind". */
    id_vec inputs, outputs, scratch, after, regions;
    VEC(snug_sharing) sharing;
};

static inline snug_status located(const struct reader *reader, json_value at, snug_status status)
{
    return snug_locate(status, reader->json.text, at, reader->json.err);
}

snug_status snug_read_operands(struct reader *reader, json_value list, const char *what,
                               id_vec *tensors);
snug_status snug_read_op(struct reader *reader, json_value object, uint32_t region);

#endif
