/* Operators for signal processing, text and optimisers. */
#include "formats/onnx/operators/rules.h"

static void dft(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    int64_t axis = has(rule, 2) ? snug_scalar(rule, 2)
                                : snug_int(rule, "axis", rule->frame->opset >= 20 ? -2 : 1);
    int64_t *dim = &out->dims[snug_axis(rule, axis, out->rank)];
    bool is_one_sided = snug_int(rule, "onesided", 0),
         gives_reals = is_one_sided && snug_int(rule, "inverse", 0);
    int64_t length = has(rule, 1) ? snug_length(rule, 1) : gives_reals ? 2 * (*dim - 1) : *dim;
    *dim = is_one_sided && !gives_reals ? length / 2 + 1 : length;
    out->dims[snug_axis(rule, -1, out->rank)] = gives_reals ? 1 : 2;
    rule->flops = 20 * (double)count_of(out);
}

static void stft(struct rule *rule)
{
    int64_t length = has(rule, 3)   ? snug_scalar(rule, 3)
                     : has(rule, 2) ? snug_dim(rule, 2, 0)
                                    : snug_dim(rule, 0, 1),
            step = snug_scalar(rule, 1),
            reach = has(rule, 3) || !has(rule, 2) ? length : snug_other_bound(rule, 2)->dims[0];
    SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 0, 0),
          snug_quotient(rule, snug_dim(rule, 0, 1) - reach, step) + 1,
          snug_int(rule, "onesided", 1) ? length / 2 + 1 : length, 2);
    rule->flops = 20 * (double)count_of(rule->out);
}

static void count_grams(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct list indexes = snug_list(rule, "ngram_indexes", SIZE_MAX);
    int64_t last = -1;
    for (size_t i = 0; i < indexes.count; i++)
        last = MAX(last, nth(indexes, i, 0));
    snug_add_dim(rule, snug_out_shaped(rule, 0, ONNX_FLOAT, in->dims, in->rank > 1), last + 1);
}

static void filter_words(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    int64_t *dim = &out->dims[snug_axis(rule, -1, out->rank)];
    *dim = snug_data_extent(rule, MAX(*dim, 1));
}

static void split_words(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    int64_t most = snug_int(rule, "maxsplit", -1);
    snug_add_dim(rule, snug_out_like(rule, 0, in), snug_data_extent(rule, most + 1));
    if (most < 0 && !is_stuck(rule))
        rule->unknown_input = 1, rule->known_from = 1;
    snug_out_like(rule, 1, in)->type = ONNX_INT64;
}

static void differentiate(struct rule *rule)
{
    for (size_t i = 0; i < rule->out_count; i++)
        snug_out_like(rule, i, snug_in(rule, i));
}

/* The inputs are a rate, a count, weights, their gradients, and as many more lists as the variant
 * says. The outputs are the updated weights and those further lists. */
static void optimise(struct rule *rule)
{
    size_t weights = rule->out_count / (size_t)(rule->op->variant + 1);
    for (size_t i = 0; i < rule->out_count; i++)
        snug_out_like(rule, i, snug_in(rule, 2 + i + (i < weights ? 0 : weights)));
}

const struct onnx_op snug_onnx_specialties[] = {
    {"DFT", dft, KIND_MOVE, 0, 0},
    {"STFT", stft, KIND_MOVE, 0, 0},
    {"TfIdfVectorizer", count_grams, KIND_DISCRETE, 0, 0},
    {"StringNormalizer", filter_words, KIND_DISCRETE, NO_FLOPS, 0},
    {"StringSplit", split_words, KIND_DISCRETE, NO_FLOPS, 0},
    {"ai.onnx.preview.training:Gradient", differentiate, KIND_DISCRETE, 0, 0},
    {"ai.onnx.preview.training:Adagrad", optimise, KIND_DISCRETE, 0, 1},
    {"ai.onnx.preview.training:Momentum", optimise, KIND_DISCRETE, 0, 1},
    {"ai.onnx.preview.training:Adam", optimise, KIND_DISCRETE, 0, 2},
    {0}};
