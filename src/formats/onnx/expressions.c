#include "formats/onnx/expressions.h"

enum {
    MAX_DEPTH = 64
};

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Exact, so that floor(n/3 + 2/3) cannot fall short by rounding. */
struct fraction {
    int64_t numerator, denominator;
};

struct expression_parser {
    const snug_dimension *bound;
    size_t bound_count;
    const char *at;
    unsigned depth;
    bool is_malformed, has_no_value;
    struct expression found;
};

static struct fraction parse_sum(struct expression_parser *parser);

static bool is_named(struct substring name, const char *text)
{
    return strncmp(text, name.at, name.length) == 0 && !text[name.length];
}

int64_t snug_onnx_look_up(const snug_dimension *bound, size_t count, struct substring name)
{
    while (count-- > 0)
        if (is_named(name, bound[count].name))
            return bound[count].value;
    return -1;
}

static struct fraction ratio(struct expression_parser *parser, int64_t numerator,
                             int64_t denominator)
{
    if (!denominator || numerator != clamped(numerator) || denominator != clamped(denominator)) {
        parser->has_no_value = true;
        return (struct fraction){1, 1};
    }
    int64_t common = (int64_t)gcd((uint64_t)MAX(numerator, -numerator),
                                  (uint64_t)MAX(denominator, -denominator));
    common = denominator < 0 ? -MAX(common, 1) : MAX(common, 1);
    return (struct fraction){numerator / common, denominator / common};
}

static struct fraction add(struct expression_parser *parser, struct fraction a, struct fraction b,
                           int sign)
{
    int64_t left = times(a.numerator, b.denominator), right = times(b.numerator, a.denominator);
    parser->has_no_value |= left != clamped(left) || right != clamped(right);
    return ratio(parser, left + sign * right, times(a.denominator, b.denominator));
}

static struct fraction multiply(struct expression_parser *parser, struct fraction a,
                                struct fraction b)
{
    return ratio(parser, times(a.numerator, b.numerator), times(a.denominator, b.denominator));
}

static struct fraction divide(struct expression_parser *parser, struct fraction a,
                              struct fraction b)
{
    return multiply(parser, a, (struct fraction){b.denominator, b.numerator});
}

static struct fraction rounded_down(struct fraction a)
{
    return (struct fraction){a.numerator / a.denominator - (a.numerator % a.denominator < 0), 1};
}

static struct fraction rounded_up(struct fraction a)
{
    return (struct fraction){a.numerator / a.denominator + (a.numerator % a.denominator > 0), 1};
}

static struct fraction modulo(struct expression_parser *parser, struct fraction a,
                              struct fraction b)
{
    return add(parser, a, multiply(parser, b, rounded_down(divide(parser, a, b))), -1);
}

static bool take(struct expression_parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " ");
    bool is_next = !parser->is_malformed && strncmp(parser->at, token, strlen(token)) == 0;
    parser->at += is_next ? strlen(token) : 0;
    return is_next;
}

static struct fraction parse_call(struct expression_parser *parser, struct substring name)
{
    struct fraction a = parse_sum(parser);
    bool is_max = is_named(name, "Max") || is_named(name, "max");
    if (is_max || is_named(name, "Min") || is_named(name, "min")) {
        while (take(parser, ",")) {
            struct fraction b = parse_sum(parser);
            a = (add(parser, a, b, -1).numerator < 0) == is_max ? b : a;
        }
        return a;
    }
    if (is_named(name, "floor") || is_named(name, "FloorToInt"))
        return rounded_down(a);
    if (is_named(name, "ceiling") || is_named(name, "ceil") || is_named(name, "CeilToInt"))
        return rounded_up(a);
    parser->is_malformed |= !take(parser, ",");
    struct fraction b = parse_sum(parser);
    if (is_named(name, "Mod") || is_named(name, "PythonMod"))
        return modulo(parser, a, b);
    if (is_named(name, "FloorDiv"))
        return rounded_down(divide(parser, a, b));
    if (is_named(name, "CeilDiv"))
        return rounded_up(divide(parser, a, b));
    parser->is_malformed |= !is_named(name, "IntTrueDiv");
    return divide(parser, a, b);
}

static struct fraction parse_atom(struct expression_parser *parser)
{
    struct fraction value = {0, 1};
    if (take(parser, "(")) {
        value = parse_sum(parser);
        parser->is_malformed |= !take(parser, ")");
        return value;
    }
    struct substring word = {parser->at, strspn(parser->at, LETTERS DIGITS)};
    parser->at += word.length;
    parser->is_malformed |= !word.length;
    if (strspn(word.at, DIGITS) == word.length) {
        for (size_t i = 0; i < word.length; i++)
            value = ratio(parser, value.numerator * 10 + (word.at[i] - '0'), 1);
    } else if (take(parser, "(")) {
        value = parse_call(parser, word);
        parser->is_malformed |= !take(parser, ")");
    } else if (parser->found.name_count == MAX_EXPRESSION_NAMES) {
        parser->is_malformed = true;
    } else {
        parser->found.names[parser->found.name_count++] = word;
        value.numerator = snug_onnx_look_up(parser->bound, parser->bound_count, word);
        parser->has_no_value |= value.numerator < 0;
    }
    return value;
}

static struct fraction parse_factor(struct expression_parser *parser)
{
    struct fraction value = {1, 1};
    if (++parser->depth > MAX_DEPTH) {
        parser->is_malformed = true;
    } else if (take(parser, "-")) {
        value = multiply(parser, parse_factor(parser), (struct fraction){-1, 1});
    } else {
        struct fraction base = parse_atom(parser),
                        power = take(parser, "**") ? parse_factor(parser) : value;
        parser->has_no_value |=
            power.denominator != 1 || power.numerator < 0 || power.numerator > 40;
        for (int64_t i = 0; i < power.numerator && !parser->has_no_value; i++)
            value = multiply(parser, value, base);
    }
    parser->depth--;
    return value;
}

static struct fraction parse_product(struct expression_parser *parser)
{
    for (struct fraction value = parse_factor(parser);;) {
        if (take(parser, "*"))
            value = multiply(parser, value, parse_factor(parser));
        else if (take(parser, "//"))
            value = rounded_down(divide(parser, value, parse_factor(parser)));
        else if (take(parser, "/"))
            value = divide(parser, value, parse_factor(parser));
        else if (take(parser, "%"))
            value = modulo(parser, value, parse_factor(parser));
        else
            return value;
    }
}

static struct fraction parse_sum(struct expression_parser *parser)
{
    struct fraction value = parse_product(parser);
    for (int sign; (sign = take(parser, "+") ? 1 : -take(parser, "-"));)
        value = add(parser, value, parse_product(parser), sign);
    return value;
}

struct expression snug_onnx_evaluate(const snug_dimension *bound, size_t count, const char *text)
{
    struct expression_parser parser = {.bound = bound, .bound_count = count, .at = text};
    struct fraction value = parse_sum(&parser);
    if (parser.is_malformed || *parser.at)
        return (struct expression){.value = -1};
    parser.found.value =
        parser.has_no_value || value.denominator != 1 ? -1 : MAX(value.numerator, -1);
    return parser.found;
}
