/* Classical machine learning: the domain ai.onnx.ml. */
#include "formats/onnx/operators/rules.h"

/* A single sample may come without an axis for the batch. */
static int64_t samples_in(struct rule *rule, size_t input)
{
    return snug_in(rule, input)->rank > 1 ? snug_dim(rule, input, 0) : 1;
}

/* The length of a list attribute of any type; 0 if it is not given. */
static int64_t length_of(const struct rule *rule, const char *name)
{
    const struct attribute *list = given(rule, name);
    return list ? (int64_t)(list->integers.count + list->reals.count + list->text_count) : 0;
}

static void encode_labels(struct rule *rule)
{
    const struct attribute *values = given(rule, "values_tensor");
    snug_out_like(rule, 0, snug_in(rule, 0))->type = values && values->tensor
                                                         ? values->tensor->fact.type
                                                     : given(rule, "values_floats")  ? ONNX_FLOAT
                                                     : given(rule, "values_strings") ? ONNX_STRING
                                                                                     : ONNX_INT64;
}

static void extract_features(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = in->rank > 1 ? snug_out_shaped(rule, 0, in->type, in->dims, in->rank - 1)
                                    : SHAPE(rule, 0, in->type, 1);
    snug_add_dim(rule, out, count_of(snug_in(rule, 1)));
}

static void to_floats(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type = ONNX_FLOAT;
}

/* The variant is the output's type, if it is not the input's. */
static void regress(struct rule *rule)
{
    SHAPE(rule, 0, rule->op->variant ? (enum onnx_type)rule->op->variant : snug_in(rule, 0)->type,
          samples_in(rule, 0), snug_int(rule, "n_targets", snug_int(rule, "targets", 1)));
}

enum {
    LINEAR,
    SUPPORT_VECTORS,
    TREES
};

static void classify(struct rule *rule)
{
    int64_t named = length_of(rule, "classlabels_strings"),
            classes =
                named + length_of(rule, "classlabels_ints") + length_of(rule, "classlabels_int64s"),
            scores = classes;
    if (rule->op->variant == LINEAR && length_of(rule, "intercepts"))
        scores = MAX(length_of(rule, "intercepts"), classes == 2 ? 2 : 1);
    /* Without probabilities, each pair of classes has a score. */
    if (rule->op->variant == SUPPORT_VECTORS && classes > 2 &&
        length_of(rule, "vectors_per_class") && !length_of(rule, "prob_a"))
        scores = times(classes, classes - 1) / 2;
    SHAPE(rule, 0, named ? ONNX_STRING : ONNX_INT64, samples_in(rule, 0));
    SHAPE(rule, 1, ONNX_FLOAT, samples_in(rule, 0), scores);
}

static void map_categories(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    out->type = out->type == ONNX_STRING ? ONNX_INT64 : ONNX_STRING;
}

static void encode_one_hot(struct rule *rule)
{
    to_floats(rule);
    snug_add_dim(rule, rule->out, length_of(rule, "cats_int64s") + length_of(rule, "cats_strings"));
}

static void join_features(struct rule *rule)
{
    struct list widths = snug_list(rule, "inputdimensions", SIZE_MAX);
    int64_t total = 0;
    for (size_t i = 0; i < widths.count; i++)
        total = clamped(total + nth(widths, i, 0));
    SHAPE(rule, 0, ONNX_FLOAT, samples_in(rule, 0), total);
}

static void zip_map(struct rule *rule)
{
    *rule->out = (struct fact){.form = MAP, .type = snug_in(rule, 0)->type};
}

static enum onnx_type values_of_map(struct rule *rule)
{
    if (has(rule, 0) && rule->in[0]->form == MAP)
        return rule->in[0]->type;
    snug_rule_fail(rule, "its input 0 is no map");
    return ONNX_FLOAT;
}

static void look_up_words(struct rule *rule)
{
    SHAPE(rule, 0, values_of_map(rule), 1,
          length_of(rule, "string_vocabulary") + length_of(rule, "int64_vocabulary"));
}

static void cast_map(struct rule *rule)
{
    values_of_map(rule);
    SHAPE(rule, 0,
          snug_says(rule, "cast_to", "TO_STRING")  ? ONNX_STRING
          : snug_says(rule, "cast_to", "TO_INT64") ? ONNX_INT64
                                                   : ONNX_FLOAT,
          1, snug_int(rule, "max_map", 1));
    if (!snug_says(rule, "map_form", "SPARSE") && !is_stuck(rule))
        rule->unknown_input = 1;
}

const struct onnx_op snug_onnx_estimators[] = {
    {"ai.onnx.ml:LabelEncoder", encode_labels, KIND_DISCRETE, 0, 0},
    {"ai.onnx.ml:ArrayFeatureExtractor", extract_features, KIND_GATHER, NO_FLOPS, 0},
    {"ai.onnx.ml:Scaler", to_floats, KIND_UNKNOWN, 0, 0},
    {"ai.onnx.ml:Normalizer", to_floats, KIND_UNKNOWN, 0, 0},
    {"ai.onnx.ml:TreeEnsemble", regress, KIND_DISCRETE, 0, 0},
    {"ai.onnx.ml:TreeEnsembleRegressor", regress, KIND_DISCRETE, 0, ONNX_FLOAT},
    {"ai.onnx.ml:LinearRegressor", regress, KIND_DISCRETE, 0, ONNX_FLOAT},
    {"ai.onnx.ml:SVMRegressor", regress, KIND_DISCRETE, 0, ONNX_FLOAT},
    {"ai.onnx.ml:LinearClassifier", classify, KIND_DISCRETE, 0, LINEAR},
    {"ai.onnx.ml:SVMClassifier", classify, KIND_DISCRETE, 0, SUPPORT_VECTORS},
    {"ai.onnx.ml:TreeEnsembleClassifier", classify, KIND_DISCRETE, 0, TREES},
    {"ai.onnx.ml:CategoryMapper", map_categories, KIND_DISCRETE, 0, 0},
    {"ai.onnx.ml:OneHotEncoder", encode_one_hot, KIND_DISCRETE, 0, 0},
    {"ai.onnx.ml:FeatureVectorizer", join_features, KIND_DISCRETE, NO_FLOPS, 0},
    {"ai.onnx.ml:ZipMap", zip_map, KIND_DISCRETE, NO_FLOPS, 0},
    {"ai.onnx.ml:DictVectorizer", look_up_words, KIND_DISCRETE, NO_FLOPS, 0},
    {"ai.onnx.ml:CastMap", cast_map, KIND_DISCRETE, NO_FLOPS, 0},
    {0}};
