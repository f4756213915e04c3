#include "formats/onnx/operators/rules.h"

static void fail(struct rule *rule, bool cannot_run, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

static void fail(struct rule *rule, bool cannot_run, const char *format, va_list arguments)
{
    if (is_stuck(rule))
        return;
    snug_error_vset(rule->err, format, arguments);
    rule->status = SNUG_BAD_INPUT;
    rule->cannot_run = cannot_run;
}

void snug_rule_fail(struct rule *rule, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(rule, false, format, arguments);
    va_end(arguments);
}

void snug_rule_reject(struct rule *rule, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(rule, true, format, arguments);
    va_end(arguments);
}

void snug_leave_rank_open(struct rule *rule)
{
    if (is_stuck(rule))
        return;
    rule->unknown_input = 1;
    rule->is_rank_open = true;
}

const struct fact *snug_in(struct rule *rule, size_t input)
{
    static const struct fact STAND_IN = {.type = ONNX_FLOAT};
    if (has(rule, input) && rule->in[input]->form == TENSOR)
        return rule->in[input];
    snug_rule_fail(rule, "its input %zu is %s", input, has(rule, input) ? "no tensor" : "missing");
    return &STAND_IN;
}

bool snug_is_fixed(const struct rule *rule, size_t input)
{
    return has(rule, input) && rule->in[input]->numbers &&
           (!rule->has_bounds || rule->bounds[input].least == rule->bounds[input].most);
}

const struct fact *snug_other_bound(struct rule *rule, size_t input)
{
    const struct fact *own = snug_in(rule, input);
    if (is_stuck(rule) || !rule->has_bounds)
        return own;
    const struct bounds *bounds = &rule->bounds[input];
    rule->is_nonlinear |= bounds->least != bounds->most;
    return rule->runs_on == LOWER_BOUNDS ? bounds->most : bounds->least;
}

struct range snug_extent(const struct rule *rule, size_t input, uint32_t axis)
{
    if (!has(rule, input) || axis >= rule->in[input]->rank)
        return between(1, 1);
    return snug_range_at(&rule->bounds[input], axis);
}

struct range snug_element(const struct rule *rule, size_t input, int64_t index)
{
    return snug_range_at(&rule->bounds[input], rule->in[input]->rank + index);
}

bool snug_combine(struct rule *rule, enum formula formula, enum onnx_type type, struct range *a,
                  struct range b)
{
    int varying = !is_point(*a) + !is_point(b);
    rule->is_nonlinear |=
        varying > (formula == ADD || formula == SUBTRACT ? 2 : formula == MULTIPLY);
    return snug_range_apply(formula, type, a, b);
}

static const struct fact *elements_of(struct rule *rule, size_t input, bool may_vary)
{
    const struct fact *fact = snug_in(rule, input);
    bool is_known = fact->numbers && (may_vary || snug_is_fixed(rule, input));
    if (!is_known && !is_stuck(rule))
        rule->unknown_input = input + 1;
    return is_known ? fact : NULL;
}

const struct fact *snug_known(struct rule *rule, size_t input)
{
    return elements_of(rule, input, false);
}

const struct fact *snug_known_or_bounded(struct rule *rule, size_t input)
{
    return elements_of(rule, input, true);
}

int64_t snug_scalar(struct rule *rule, size_t input)
{
    snug_known(rule, input);
    return snug_length(rule, input);
}

int64_t snug_length(struct rule *rule, size_t input)
{
    const struct fact *fact = snug_known_or_bounded(rule, input);
    if (fact && count_of(fact))
        return clamped(integer_at(fact, 0));
    snug_rule_fail(rule, "its input %zu is empty", input);
    return 1;
}

uint32_t snug_axis(struct rule *rule, int64_t axis, uint32_t rank)
{
    if (axis >= -(int64_t)rank && axis < (int64_t)rank)
        return (uint32_t)(axis < 0 ? axis + rank : axis);
    snug_rule_reject(rule, "a tensor of %" PRIu32 " dimensions has no axis %" PRId64, rank, axis);
    return 0;
}

int64_t snug_dim(struct rule *rule, size_t input, int64_t axis)
{
    const struct fact *fact = snug_in(rule, input);
    return fact->dims[snug_axis(rule, axis, fact->rank)];
}

static const struct attribute *find_attribute(attribute_vec attributes, const char *name)
{
    for (size_t i = 0; i < attributes.count; i++)
        if (strcmp(attributes.at[i].name, name) == 0)
            return &attributes.at[i];
    return NULL;
}

const struct attribute *snug_onnx_attribute(const struct onnx_node *node, const struct frame *frame,
                                            const char *name)
{
    const struct attribute *own = find_attribute(node->attributes, name);
    if (!own || !own->reference)
        return own;
    if (!frame->call)
        return NULL;
    const struct attribute *given = snug_onnx_attribute(frame->call, frame->caller, own->reference);
    return given ? given : find_attribute(frame->function->defaults, own->reference);
}

int64_t snug_int(const struct rule *rule, const char *name, int64_t otherwise)
{
    const struct attribute *attribute = given(rule, name);
    return attribute ? clamped(attribute->integer) : otherwise;
}

bool snug_says(const struct rule *rule, const char *name, const char *text)
{
    const struct attribute *attribute = given(rule, name);
    return attribute && strcmp(attribute->text, text) == 0;
}

enum onnx_type snug_type(struct rule *rule, const char *name, enum onnx_type otherwise)
{
    int64_t type = snug_int(rule, name, 0);
    if (type < 0 || type >= ONNX_TYPE_COUNT || (!type && !otherwise)) {
        snug_rule_fail(rule, "its attribute '%s' is no element type", name);
        return ONNX_FLOAT;
    }
    return type ? (enum onnx_type)type : otherwise;
}

static struct list list_of(struct rule *rule, const char *name, size_t input, bool may_vary)
{
    const struct attribute *attribute = name ? given(rule, name) : NULL;
    if (attribute)
        return (struct list){attribute->integers.at, attribute->integers.count, true};
    if (has(rule, input) && !count_of(snug_in(rule, input)))
        return (struct list){NULL, 0, true};
    const struct fact *fact = has(rule, input) || !name ? elements_of(rule, input, may_vary) : NULL;
    if (fact && is_real(fact))
        snug_rule_fail(rule, "its input %zu must hold integers", input);
    return fact && !is_real(fact) ? (struct list){fact->numbers, (size_t)count_of(fact), true}
                                  : (struct list){NULL, 0, false};
}

struct list snug_list(struct rule *rule, const char *name, size_t input)
{
    return list_of(rule, name, input, false);
}

struct list snug_lengths(struct rule *rule, const char *name, size_t input)
{
    return list_of(rule, name, input, true);
}

uint32_t snug_axis_mask(struct rule *rule, struct list axes, uint32_t rank)
{
    uint32_t mask = 0;
    for (size_t i = 0; i < axes.count; i++)
        mask |= 1U << snug_axis(rule, nth(axes, i, 0), rank);
    return mask;
}

struct fact *snug_out_like(struct rule *rule, size_t output, const struct fact *model)
{
    rule->out[output] = *model;
    rule->out[output].numbers = NULL;
    return &rule->out[output];
}

void snug_same_as_input(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0));
}

struct fact *snug_out_shaped(struct rule *rule, size_t output, enum onnx_type type,
                             const int64_t *dims, size_t rank)
{
    struct fact fact = {.type = type};
    for (size_t i = 0; i < rank; i++)
        snug_add_dim(rule, &fact, dims[i]);
    return snug_out_like(rule, output, &fact);
}

struct fact *snug_out_from_list(struct rule *rule, size_t output, enum onnx_type type,
                                struct list dims)
{
    struct fact *fact = scalar_out(rule, output, type);
    for (size_t i = 0; i < dims.count; i++)
        snug_add_dim(rule, fact, nth(dims, i, 0));
    return fact;
}

void snug_add_dim(struct rule *rule, struct fact *fact, int64_t dim)
{
    if (fact->rank == ONNX_MAX_RANK)
        snug_rule_fail(rule, "its output has more than %d dimensions", ONNX_MAX_RANK);
    else
        fact->dims[fact->rank++] = clamped(dim);
}

void snug_append(struct rule *rule, struct fact *fact, const struct fact *from, uint32_t first,
                 uint32_t end)
{
    for (uint32_t i = first; i < MIN(end, from->rank); i++)
        snug_add_dim(rule, fact, from->dims[i]);
}

int64_t snug_agree(struct rule *rule, int64_t a, int64_t b)
{
    if (a != b && !rule->has_bounds)
        snug_rule_reject(rule, "the dimensions %" PRId64 " and %" PRId64 " do not agree", a, b);
    return MAX(a, b);
}

int64_t snug_broadcast_dim(struct rule *rule, int64_t a, int64_t b)
{
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    /* Either of two lengths that differ may turn out to be 1, so the result follows neither. */
    return rule->runs_on == STRETCHED_BOUNDS && a != b ? -1 : snug_agree(rule, a, b);
}

void snug_broadcast(struct rule *rule, struct fact *fact, const struct fact *with)
{
    struct fact own = *fact;
    fact->rank = MAX(own.rank, with->rank);
    for (uint32_t back = 1; back <= fact->rank; back++) {
        int64_t a = back <= own.rank ? own.dims[own.rank - back] : 1,
                b = back <= with->rank ? with->dims[with->rank - back] : 1;
        fact->dims[fact->rank - back] = snug_broadcast_dim(rule, a, b);
    }
}

int64_t snug_quotient(struct rule *rule, int64_t dividend, int64_t divisor)
{
    if (divisor > 0)
        return dividend / divisor - (dividend % divisor < 0);
    snug_rule_fail(rule, "a stride, a size or a count is %" PRId64 ", and must be above 0",
                   divisor);
    return 0;
}

int64_t snug_data_extent(struct rule *rule, int64_t most)
{
    rule->depends_on_data = true;
    return rule->runs_on == UPPER_BOUNDS ? most : 0;
}

union number *snug_alloc_elements(struct rule *rule, struct fact *output)
{
    if (is_stuck(rule) || !snug_onnx_is_small(output))
        return NULL;
    union number *numbers =
        snug_alloc_small(rule->pool, (size_t)count_of(output) * sizeof *numbers);
    if (!numbers)
        rule->status = SNUG_NO_MEMORY;
    output->numbers = numbers;
    return numbers;
}

void snug_take_strided(struct rule *rule, struct fact *output, const struct fact *from,
                       int64_t first, const int64_t *strides)
{
    union number *numbers = from->numbers ? snug_alloc_elements(rule, output) : NULL;
    for (int64_t i = 0, count = count_of(output); numbers && i < count; i++) {
        int64_t at = first, rest = i;
        for (uint32_t axis = output->rank; axis-- > 0; rest /= output->dims[axis])
            at += times(rest % output->dims[axis], strides[axis]);
        numbers[i] = from->numbers[at];
    }
}

int64_t snug_broadcast_index(const struct fact *output, int64_t index, const struct fact *from)
{
    int64_t at = 0, stride = 1;
    for (uint32_t back = 1; back <= MIN(from->rank, output->rank); back++) {
        int64_t own = from->dims[from->rank - back], whole = output->dims[output->rank - back];
        at += index % whole % own * stride;
        stride *= own;
        index /= whole;
    }
    return at;
}
