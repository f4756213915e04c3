/* Writes an answer to an IOPDDL instance, and reads one back to check it. */
#include <string.h>

#include "formats/codec/json/json.h"
#include "formats/iopddl/iopddl.h"
#include "solve/strategy/choices.h"

struct digits snug_digits_of(snug_total total)
{
    uint64_t limbs[] = {total.high >> 32, (uint32_t)total.high, total.low >> 32,
                        (uint32_t)total.low};
    struct digits digits = {""};
    do {
        uint64_t rest = 0;
        for (size_t i = 0; i < COUNT_OF(limbs); i++) {
            rest = rest << 32 | limbs[i];
            limbs[i] = rest / 10;
            rest %= 10;
        }
        memmove(digits.text + 1, digits.text, sizeof digits.text - 1);
        digits.text[0] = (char)('0' + rest);
    } while (limbs[0] | limbs[1] | limbs[2] | limbs[3]);
    return digits;
}

void snug_write_answer(const snug_answer *answer, struct out *out)
{
    snug_put(out, "{\"strategies\": [");
    for (size_t n = 0; n < answer->model->choices->nodes.count; n++) {
        snug_put(out, n ? ", " : "");
        snug_put_unsigned(out, answer->strategies[n]);
    }
    snug_put_format(out, "],\n \"cost\": \"%s\",\n \"peak\": %" PRIu64 "}\n",
                    snug_digits_of(answer->choice.cost).text, answer->choice.peak);
}

static snug_status read_strategies(const struct json *json, json_value list, snug_answer *answer)
{
    const snug_choices *choices = answer->model->choices;
    json_value item = NULL;
    size_t count = 0;
    TRY(snug_json_list(json, list, "\"strategies\"", &item));
    for (; item; item = snug_json_next(item), count++) {
        uint64_t strategy = 0;
        if (is_json_null(item))
            return BAD_JSON(json, item, "the strategy of node %zu is null", count);
        TRY(snug_json_unsigned(json, item, "a strategy", UINT32_MAX, &strategy));
        if (count < choices->nodes.count)
            answer->strategies[count] = (uint32_t)strategy;
    }
    if (count != choices->nodes.count)
        return FAIL(json->err, SNUG_FAULT, "it has %zu strategies, but %s has %zu nodes", count,
                    answer->model->name, choices->nodes.count);
    return SNUG_OK;
}

/* A total may pass 64 bits, so its digits are compared, with or without quotes round them. */
static snug_status check_claim(const struct json *json, json_value claim, const char *what,
                               snug_total truth)
{
    if (is_json_null(claim))
        return SNUG_OK;
    const char *at = claim + (*claim == '"');
    size_t length = strspn(at, "0123456789");
    if (!length ||
        (*claim == '"' ? at[length] != '"' : at[length] == '.' || (at[length] | 0x20) == 'e'))
        return BAD_JSON(json, claim, "the %s must be written in decimal digits alone", what);
    for (; length > 1 && *at == '0'; length--)
        at++;
    struct digits digits = snug_digits_of(truth);
    if (length == strlen(digits.text) && memcmp(at, digits.text, length) == 0)
        return SNUG_OK;
    return FAIL(json->err, SNUG_FAULT, "it claims a %s of %.*s, but its %s is %s", what,
                (int)MIN(length, 60), at, what, digits.text);
}

snug_status snug_check_answer(struct pool *scratch, const struct text *text,
                              const snug_options *options, snug_answer *answer, snug_error *err)
{
    static const char *const KEYS[] = {"strategies", "cost", "peak", NULL};
    struct json json = {scratch, text, err};
    json_value values[3] = {NULL};
    TRY(snug_json_open(&json, &values[0]));
    if (*values[0] != '[') /* The contest's programs print the list alone. */
        TRY(snug_json_members(&json, values[0], "an answer", KEYS, 1, values));
    TRY(read_strategies(&json, values[0], answer));
    TRY(snug_check_choice(answer->model->choices, options, answer->strategies, &answer->choice,
                          err));
    TRY(check_claim(&json, values[1], "cost", answer->choice.cost));
    return check_claim(&json, values[2], "peak", (snug_total){0, answer->choice.peak});
}
