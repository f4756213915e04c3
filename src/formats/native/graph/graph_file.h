/* The graph file (docs/formats.md). */
#ifndef SNUG_FORMATS_NATIVE_GRAPH_GRAPH_FILE_H
#define SNUG_FORMATS_NATIVE_GRAPH_GRAPH_FILE_H

#include "formats/model.h"

enum {
    GRAPH_FORMAT = 2 /* The latest. */
};

extern const struct format snug_graph_format;

/* The words for each enum's values, in order, and then NULL. */
extern const char *const snug_sharing_words[], *const snug_control_words[],
                                                   *const snug_binding_words[];

snug_status snug_write_graph(struct pool *scratch, const snug_graph *graph, struct out *out);

/* These add keys to an object that has some already. */
void snug_put_attributes(struct out *out, const snug_attributes *attributes, size_t rank);
void snug_put_elements(struct out *out, const struct tensor *tensor);

#endif
