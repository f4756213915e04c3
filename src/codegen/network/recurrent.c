/* Recurrent layers. With constant weights, in inference, one kernel runs all time steps. Otherwise
 * they are spelt out step by step, and so need no backward rule of their own. */
#include "codegen/network/network.h"

enum {
    MOST_SPELT_STEPS = 256
};

static struct term gate(struct network *net, const struct recurrence *it, struct term sums,
                        int32_t which)
{
    int32_t units = it->hidden_weights.shape.at[1];
    return snug_net_slice(net, sums, sums.shape.rank - 1, it->order[which] * units, units, 1);
}

static struct term opening(struct network *net, const struct recurrence *it, struct term sums,
                           int32_t which)
{
    return snug_net_function(net, "logistic", gate(net, it, sums, which));
}

static struct term from_hidden(struct network *net, const struct recurrence *it, struct term hidden)
{
    return snug_net_matmul(net, hidden, snug_net_swap(it->hidden_weights, 0, 1), it->hidden_bias);
}

static void take_step(struct network *net, struct term x, struct recurrence *it)
{
    struct term given = snug_net_matmul(net, x, snug_net_swap(it->weights, 0, 1), it->bias);
    struct term kept = from_hidden(net, it, it->hidden), sums = net_add(net, given, kept);
    if (it->gates == 1) {
        it->hidden = snug_net_function(net, "tanh", sums);
    } else if (it->gates == 3) {
        struct term reset = opening(net, it, sums, 1);
        kept = it->resets_after
                   ? net_multiply(net, gate(net, it, kept, 2), reset)
                   : gate(net, it, from_hidden(net, it, net_multiply(net, it->hidden, reset)), 2);
        struct term candidate =
            snug_net_function(net, "tanh", net_add(net, gate(net, it, given, 2), kept));
        struct term change = snug_net_combine(net, "subtract", it->hidden, candidate);
        it->hidden = net_add(net, candidate, net_multiply(net, change, opening(net, it, sums, 0)));
    } else {
        struct term candidate = snug_net_function(net, "tanh", gate(net, it, sums, 2));
        candidate = net_multiply(net, candidate, opening(net, it, sums, 0));
        it->cell = net_add(net, candidate, net_multiply(net, it->cell, opening(net, it, sums, 1)));
        struct term emitted = snug_net_function(net, "tanh", it->cell);
        it->hidden = net_multiply(net, emitted, opening(net, it, sums, 3));
    }
}

static struct term spell_out(struct network *net, struct term x, struct recurrence *it)
{
    term_vec steps = {0};
    if (x.shape.at[0] > MOST_SPELT_STEPS)
        return snug_net_fail(net, "with weights that change, it may have at most %d time steps",
                             MOST_SPELT_STEPS);
    for (int32_t time = 0; time < x.shape.at[0]; time++) {
        struct term now = snug_net_slice(net, x, 0, time, 1, 1);
        take_step(net, snug_net_reshape(net, now, EXTENTS(x.shape.at[1], x.shape.at[2])), it);
        NET_PUSH(net, steps, snug_net_raise(it->hidden, 3));
    }
    return snug_net_join(net, steps.at, steps.count, 0);
}

static struct term column_of(struct network *net, struct term bias, int32_t rows)
{
    return bias.value ? snug_net_reshape(net, bias, EXTENTS(rows, 1))
                      : snug_net_broadcast(net, net_real(net, 0), EXTENTS(rows, 1));
}

static struct term run_kernel(struct network *net, struct term x, struct term weights,
                              struct recurrence *it)
{
    int32_t units = it->hidden.shape.at[1];
    struct net_value *input = snug_net_place(net, x);
    struct net_value *first =
        snug_net_place(net, it->gates == 4 ? JOIN(net, 1, it->hidden, it->cell) : it->hidden);
    struct net_node *node = NODE(net, "recurrent", input, snug_net_place(net, weights), first,
                                 snug_net_list(net, it->order, it->gates));
    snug_net_set(net, node, "resets_after", it->resets_after);
    struct term y = snug_net_give(
        net, node,
        snug_net_value(net, ELEMENT_FLOAT32, EXTENTS(x.shape.at[0], x.shape.at[1], units)));
    struct term last = snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, first->shape));
    it->hidden = snug_net_slice(net, last, 1, 0, units, 1);
    it->cell = it->gates == 4 ? snug_net_slice(net, last, 1, units, units, 1) : it->cell;
    return y;
}

static struct term in_its_direction(struct network *net, struct term x, const struct recurrence *it)
{
    return it->goes_back ? snug_net_slice(net, x, 0, x.shape.at[0] - 1, x.shape.at[0], -1) : x;
}

struct term snug_net_recur(struct network *net, struct term x, struct recurrence *cell)
{
    int32_t rows = cell->weights.shape.at[0];
    struct extents state = EXTENTS(x.shape.at[1], cell->hidden_weights.shape.at[1]);
    cell->hidden =
        snug_net_broadcast(net, cell->hidden.value ? cell->hidden : net_real(net, 0), state);
    cell->cell = snug_net_broadcast(net, cell->cell.value ? cell->cell : net_real(net, 0), state);
    if (!is_sound(net) || x.shape.rank != 3 || rows != (int64_t)cell->gates * state.at[1])
        return snug_net_fail(net, "its weights or its input have the wrong shape");
    x = in_its_direction(net, x, cell);
    if (net->training || cell->weights.value->weight)
        return in_its_direction(net, spell_out(net, x, cell), cell);
    struct term weights =
        JOIN(net, 1, cell->weights, cell->hidden_weights, column_of(net, cell->bias, rows),
             column_of(net, cell->hidden_bias, rows));
    return in_its_direction(net, run_kernel(net, x, weights, cell), cell);
}
