#include "ops/table.h"

#include "ops/cost.h"

/* clang-format off */
const struct op_row snug_op_table[KIND_COUNT] = {
    /*                     access map            flops                   axes                    has_layout */
    [KIND_CONVOLUTION]  = {snug_map_convolution, snug_convolution_flops, NULL,                   true},
    [KIND_MAX_POOL]     = {snug_map_pool,        snug_pool_flops,        NULL,                   true},
    [KIND_AVERAGE_POOL] = {snug_map_pool,        snug_pool_flops,        NULL,                   true},
    [KIND_REDUCE]       = {snug_map_pool,        NULL,                   NULL,                   true},
    [KIND_BATCH_NORM]   = {snug_map_channelwise, NULL,                   NULL,                   true},
    [KIND_DENSE]        = {snug_map_product,     snug_product_flops,     NULL,                   false},
    [KIND_MATMUL]       = {snug_map_product,     snug_product_flops,     NULL,                   false},
    [KIND_NORM]         = {snug_map_rows,        NULL,                   NULL,                   false},
    [KIND_SOFTMAX]      = {snug_map_rows,        NULL,                   NULL,                   false},
    [KIND_ADD]          = {snug_map_elementwise, NULL,                   snug_split_elementwise, false},
    [KIND_LINEAR]       = {snug_map_elementwise, NULL,                   snug_split_elementwise, false},
    [KIND_MULTIPLY]     = {snug_map_elementwise, NULL,                   snug_split_elementwise, false},
    [KIND_ELEMENTWISE]  = {snug_map_elementwise, NULL,                   snug_split_elementwise, false},
    [KIND_ACTIVATION]   = {snug_map_elementwise, NULL,                   snug_split_elementwise, false},
    [KIND_CAST]         = {snug_map_elementwise, NULL,                   snug_split_elementwise, false},
    [KIND_ROUNDING]     = {snug_map_elementwise, NULL,                   NULL,                   false},
    [KIND_RESHAPE]      = {snug_map_reshape,     NULL,                   snug_split_reshape,     false},
    [KIND_PAD]          = {snug_map_pad,         NULL,                   NULL,                   false},
    [KIND_TRANSPOSE]    = {snug_map_transpose,   NULL,                   NULL,                   false},
    [KIND_RESIZE]       = {snug_map_resize,      NULL,                   NULL,                   false},
    [KIND_JOIN]         = {snug_map_join,        NULL,                   NULL,                   false},
};
/* clang-format on */

void snug_count_flops(const snug_graph *graph, struct op *op)
{
    if (!has_one_output(op) || !snug_op_table[op->kind].flops)
        return;
    struct op_site site = site_of(graph, op);
    double flops = snug_op_table[op->kind].flops(&site);
    op->flops = flops < 0 ? op->flops : flops;
}

int snug_channel_axis(const struct op *op)
{
    return op->attributes && snug_op_table[op->kind].has_layout ? (int)op->attributes->axis
                                                                : NO_AXIS;
}
