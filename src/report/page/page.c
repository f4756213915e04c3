/* Fills in the page's template, so that nothing from the input can become markup. */
#include "report/page/page.h"

#include <string.h>

#include "codegen/compiled.h"
#include "report/prose.h"
#include "report/summary.h"

static bool escape_text(void *out, const void *data, size_t size)
{
    for (const char *at = data; size--; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            snug_put(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else
            snug_put_bytes(out, at, 1);
    }
    return true;
}

/* A "</script>" in a JSON string would end the element, so every '<' is escaped. */
static bool escape_script(void *out, const void *data, size_t size)
{
    const char *at = data, *end = at + size;
    for (const char *bracket; (bracket = memchr(at, '<', (size_t)(end - at))); at = bracket + 1) {
        snug_put_bytes(out, at, (size_t)(bracket - at));
        snug_put(out, "\\u003c");
    }
    snug_put_bytes(out, at, (size_t)(end - at));
    return true;
}

void snug_put_escaped_name(struct out *out, const char *name, size_t width)
{
    struct phrase safe = snug_shortened(name, width);
    /* XML allows neither U+FFFE nor U+FFFF: make them U+FFFD. */
    for (char *at = safe.text; (at = strstr(at, "\xef\xbf")); at += 2)
        if ((uint8_t)at[2] > 0xbd)
            at[2] = '\xbd';
    escape_text(out, safe.text, strlen(safe.text));
}

const char *snug_title_of(const snug_model *model)
{
    const char *slash = strrchr(model->name, '/');
    return slash ? slash + 1 : model->name;
}

/* Returns what follows the slot. */
static const char *put_up_to(struct out *out, const char *rest, const char *slot)
{
    const char *found = strstr(rest, slot);
    snug_put_bytes(out, rest, (size_t)(found - rest));
    return found + strlen(slot);
}

static snug_status write_page(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                              const snug_model *drawn, const struct scenes *scenes, struct out *out)
{
    struct out *filter;
    NEW(scratch, filter, 1);
    filter->context = out;
    const char *rest = put_up_to(out, (const char *)snug_page_template, "{{title}}");
    snug_put_escaped_name(out, snug_title_of(model), COLUMNS);
    rest = put_up_to(out, rest, "{{summary}}");
    filter->sink = escape_text;
    TRY(snug_write_summary(scratch, model, plan, filter));
    snug_flush(filter);
    rest = put_up_to(out, rest, "{{data}}");
    filter->sink = escape_script;
    TRY(snug_write_page_data(scratch, drawn, scenes, filter));
    snug_flush(filter);
    snug_put(out, rest);
    return SNUG_OK;
}

snug_status snug_write_drawing(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                               const snug_plan *own, snug_output output, struct out *out,
                               snug_error *err)
{
    const snug_model *drawn = model;
    const snug_plan *unrolled = plan;
    struct scenes scenes;
    TRY(snug_unroll(scratch, &drawn, &unrolled, err));
    TRY(snug_build_scenes(scratch, drawn, unrolled, own, &scenes));
    return output == SNUG_OUTPUT_REPORT ? write_page(scratch, model, plan, drawn, &scenes, out)
                                        : snug_write_picture(scratch, drawn, &scenes, out);
}
