/* Attention, as products and a softmax. */
#include "codegen/network/network.h"

struct term snug_net_attend(struct network *net, struct term queries, struct term keys,
                            struct term values, double scale, struct term bias)
{
    int32_t last = queries.shape.rank - 1;
    struct term scores =
        snug_net_matmul(net, queries, snug_net_swap(keys, last - 1, last), NO_TERM);
    scores = net_add(net, snug_net_apply(net, "multiply", scores, scale), bias);
    return snug_net_matmul(net, snug_net_softmax(net, "softmax", scores, last), values, NO_TERM);
}

/* Each row is the one before it moved on by a key, so one line of truths holds them all. */
struct term snug_net_causal_mask(struct network *net, int32_t queries, int32_t keys, int32_t past)
{
    union word *data;
    struct term line = snug_net_constant(net, ELEMENT_BOOL, EXTENTS(queries + keys), &data);
    for (int32_t i = 0; data && i < queries + keys; i++)
        data[i].integer = i - queries <= past;
    return data ? (struct term){line.value, EXTENTS(queries, keys), queries, {-1, 1}} : line;
}

struct term snug_net_split_heads(struct network *net, struct term x, int32_t heads)
{
    const int32_t *shape = x.shape.at;
    if (x.shape.rank != 3 || heads < 1)
        return snug_net_fail(net, "it needs heads, and a sequence of 3 axes");
    return snug_net_swap(
        snug_net_reshape(net, x, EXTENTS(shape[0], shape[1], heads, shape[2] / heads)), 1, 2);
}

struct term snug_net_join_heads(struct network *net, struct term x)
{
    const int32_t *shape = x.shape.at;
    return snug_net_reshape(net, snug_net_swap(x, 1, 2),
                            EXTENTS(shape[0], shape[2], shape[1] * shape[3]));
}
