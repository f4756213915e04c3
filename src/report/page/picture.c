/* The still picture. It has no background, styles or ids, and its colours are middle tones, so it
 * can stand inline in any page, light or dark. */
#include "base/arith.h"
#include "report/page/page.h"
#include "report/prose.h"

#define INK "#747d8a"
#define CURVE "#d9662b"
#define LIMIT "#d6455d"

enum {
    WIDTH = 840,
    MARGIN = 8,
    HEADING = 34,
    FOOTING = 24,
    TALLEST = 200,
    LOWEST = 40,
    MOST_LANES = 6,
    MOST_BOXES = 500, /* A lane with more is shaded, in square cells. */
    CELL = 4,
    COLUMNS_OF_CELLS = WIDTH / CELL,
    LETTER_WIDTH = 7
};

static const struct {
    const char *name, *fills[2];
} LOOKS[LOOK_COUNT] = {
    {"buffer", {"#8fb8e0", "#a9cbea"}},   {"constant or state", {"#b4bcc8", "#c6ccd6"}},
    {"gradient", {"#e6bf73", "#efd299"}}, {"recomputed", {"#bb9fe3", "#cdb8ec"}},
    {"copy", {"#82c9ab", "#a3d9c2"}},     {"scratch", {"#e2a6b8", "#ebbfcc"}}};

struct panel {
    const struct scene *scene;
    uint32_t lane;
    uint64_t top; /* The address at its upper edge. */
    int y, height;
};

struct picture {
    struct out *out;
    struct panel panels[2 * MOST_LANES];
    size_t panel_count, shaded;
    bool has_look[LOOK_COUNT], has_capacity;
    uint8_t cells[TALLEST / CELL + 1][COLUMNS_OF_CELLS + 1];
};

static int scaled(uint64_t part, uint64_t whole, int length)
{
    return (int)((double)MIN(part, whole) / (double)MAX(whole, 1) * length + 0.5);
}

static int x_of(const struct panel *panel, uint64_t time)
{
    return scaled(time, panel->scene->span, WIDTH);
}

static int y_of(const struct panel *panel, uint64_t address)
{
    return panel->height - scaled(address, panel->top, panel->height);
}

static void put_box(struct picture *picture, const struct panel *panel, const struct scene_box *box,
                    bool is_shaded)
{
    struct out *out = picture->out;
    uint64_t address = address_of(panel->scene, box);
    int x = MIN(x_of(panel, box->lower), WIDTH - 1);
    int y = MIN(y_of(panel, address + box->size), panel->height - 1);
    int width = MAX(x_of(panel, box->upper) - x, 1), height = MAX(y_of(panel, address) - y, 1);
    if (is_shaded) {
        for (int row = y / CELL; row <= (y + height - 1) / CELL; row++)
            memset(&picture->cells[row][x / CELL], 1,
                   (size_t)((x + width - 1) / CELL - x / CELL) + 1);
        picture->shaded++;
        return;
    }
    const char *name = panel->scene->buffers[box->buffer].name;
    picture->has_look[box->look] = true;
    snug_put_format(out,
                    "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\" "
                    "stroke=\"#2b3a4d\" stroke-opacity=\".35\" stroke-width=\".6\"><title>",
                    x, y, width, height, LOOKS[box->look].fills[box->buffer % 2]);
    snug_put_escaped_name(out, name, 60);
    snug_put_format(out, ": %s</title></rect>\n", snug_amount(box->size).text);
    if (width < 7 * LETTER_WIDTH || height < 16)
        return;
    snug_put_format(out, "<text x=\"%d\" y=\"%d\" font-size=\"11\" fill=\"#1b2635\">", x + 4,
                    y + height / 2 + 4);
    snug_put_escaped_name(out, name, (size_t)(width - 6) / LETTER_WIDTH);
    snug_put(out, "</text>\n");
}

static void put_shading(struct picture *picture)
{
    snug_put_format(picture->out, "<path fill=\"%s\" opacity=\".8\" d=\"M0 0", LOOKS[0].fills[0]);
    for (int row = 0; row < TALLEST / CELL; row++) {
        for (int first = 0, end; first < COLUMNS_OF_CELLS; first = end + 1) {
            for (end = first; end < COLUMNS_OF_CELLS && picture->cells[row][end];)
                end++;
            if (end > first)
                snug_put_format(picture->out, "M%d %dH%dv%dH%dz", first * CELL, row * CELL,
                                end * CELL, CELL, first * CELL);
        }
    }
    snug_put(picture->out, "\"/>\n");
}

/* Within one pixel, the highest level is drawn. */
static void put_curve(struct out *out, const struct panel *panel, const struct scene_lane *lane)
{
    snug_put_format(out,
                    "<path fill=\"none\" stroke=\"" CURVE "\" stroke-width=\"1.5\" "
                    "stroke-linejoin=\"round\" d=\"M0 %d",
                    panel->height);
    for (size_t i = 0; i < lane->curve.count;) {
        int x = x_of(panel, lane->curve.at[i].time);
        uint64_t most = 0;
        for (; i < lane->curve.count && x_of(panel, lane->curve.at[i].time) == x; i++)
            most = MAX(most, lane->curve.at[i].bytes);
        snug_put_format(out, "H%dV%d", x, y_of(panel, most));
        if (i == lane->curve.count || x_of(panel, lane->curve.at[i].time) > x + 1)
            snug_put_format(out, "V%d", y_of(panel, lane->curve.at[i - 1].bytes));
    }
    snug_put_format(out, "\"/>\n<circle cx=\"%d\" cy=\"%d\" r=\"3.5\" fill=\"" CURVE "\"/>\n",
                    (x_of(panel, lane->peak.time) + x_of(panel, lane->peak.time + 1)) / 2,
                    y_of(panel, lane->peak.bytes));
}

static void put_heading(struct out *out, const struct panel *panel, const struct scene_lane *lane)
{
    snug_put(out, "<text y=\"-9\"><tspan font-weight=\"bold\">");
    snug_put_escaped_name(out, panel->scene->label, 36);
    if (panel->scene->lanes.count > 1) {
        snug_put(out, ", ");
        snug_put_escaped_name(out, lane->name, 20);
    }
    snug_put_format(out, "</tspan><tspan dx=\"10\">%s</tspan></text>\n",
                    snug_amount(lane->size).text);
    snug_put_format(out, "<text x=\"%d\" y=\"-9\" text-anchor=\"end\">at most %s live</text>\n",
                    WIDTH, snug_grouped(lane->peak.bytes).text);
}

static void put_panel(struct picture *picture, const struct panel *panel)
{
    struct out *out = picture->out;
    const struct scene *scene = panel->scene;
    const struct scene_lane *lane = &scene->lanes.at[panel->lane];
    size_t count = 0;
    for (size_t i = 0; i < scene->boxes.count; i++)
        count += shows_in(scene, &scene->boxes.at[i], panel->lane);
    int roof = y_of(panel, lane->size);
    memset(picture->cells, 0, sizeof picture->cells);
    snug_put_format(out, "<g transform=\"translate(%d %d)\">\n", MARGIN, panel->y);
    put_heading(out, panel, lane);
    snug_put_format(
        out, "<rect y=\"%d\" width=\"%d\" height=\"%d\" fill=\"" INK "\" opacity=\".13\"/>\n", roof,
        WIDTH, panel->height - roof);
    for (size_t i = 0; i < scene->boxes.count; i++)
        if (shows_in(scene, &scene->boxes.at[i], panel->lane))
            put_box(picture, panel, &scene->boxes.at[i], count > MOST_BOXES);
    if (count > MOST_BOXES)
        put_shading(picture);
    put_curve(out, panel, lane);
    if (lane->capacity <= panel->top) {
        picture->has_capacity = true;
        snug_put_format(out,
                        "<path d=\"M0 %dH%d\" stroke=\"" LIMIT "\" stroke-width=\"1.5\" "
                        "stroke-dasharray=\"6 4\"><title>%s</title></path>\n",
                        y_of(panel, lane->capacity), WIDTH, snug_amount(lane->capacity).text);
    }
    snug_put(out, "</g>\n");
}

static void put_legend_entry(struct out *out, int *x, int y, const char *fill, int height,
                             const char *name)
{
    snug_put_format(out,
                    "<rect x=\"%d\" y=\"%d\" width=\"10\" height=\"%d\" fill=\"%s\"/>"
                    "<text x=\"%d\" y=\"%d\" font-size=\"11\">%s</text>\n",
                    *x, y - 4 - height / 2, height, fill, *x + 14, y, name);
    *x += 26 + LETTER_WIDTH * (int)strlen(name);
}

static void put_legend(const struct picture *picture, size_t lanes_left_out, int y)
{
    struct out *out = picture->out;
    int x = MARGIN;
    for (size_t look = 0; look < LOOK_COUNT; look++)
        if (picture->has_look[look])
            put_legend_entry(out, &x, y, LOOKS[look].fills[0], 10, LOOKS[look].name);
    put_legend_entry(out, &x, y, CURVE, 2, "live bytes");
    if (picture->has_capacity)
        put_legend_entry(out, &x, y, LIMIT, 2, "capacity");
    snug_put_format(out, "<text x=\"%d\" y=\"%d\" font-size=\"11\">Time runs right, addresses up.",
                    MARGIN, y + 18);
    if (picture->shaded)
        snug_put_format(out, " The shading stands for %s buffers.",
                        snug_grouped(picture->shaded).text);
    if (lanes_left_out)
        snug_put_format(out, " Memories left out: %zu.", lanes_left_out);
    snug_put(out, "</text>\n");
}

/* Includes the capacity, unless it is so high that the layout would be too small to see. */
static uint64_t top_of(const struct scene_lane *lane)
{
    return lane->capacity != SNUG_UNSET && lane->capacity / 2 <= lane->size
               ? MAX(lane->capacity, lane->size)
               : lane->size;
}

/* If `common` is not 0, that many bytes fill the full height, so that scenes share one scale. */
static int add_panels(struct picture *picture, const struct scene *scene, uint64_t common, int y)
{
    for (uint32_t id = 0; id < MIN(scene->lanes.count, MOST_LANES); id++) {
        uint64_t top = top_of(&scene->lanes.at[id]);
        int height = common                   ? MAX(scaled(top, common, TALLEST), LOWEST)
                     : scene->lanes.count > 1 ? TALLEST * 3 / 5
                                              : TALLEST;
        picture->panels[picture->panel_count++] =
            (struct panel){scene, id, MAX(top, common / (TALLEST / LOWEST)), y + HEADING, height};
        y += HEADING + height + MARGIN;
    }
    return y;
}

snug_status snug_write_picture(struct pool *scratch, const snug_model *model,
                               const struct scenes *scenes, struct out *out)
{
    const struct scene *after = &scenes->after, *before = &scenes->before;
    struct picture *picture;
    NEW(scratch, picture, 1);
    picture->out = out;
    bool compares = before->is_own && after->lanes.count == 1 && before->lanes.count == 1;
    uint64_t common = compares ? MAX(top_of(after->lanes.at), top_of(before->lanes.at)) : 0;
    int y =
        add_panels(picture, after, common, compares ? add_panels(picture, before, common, 0) : 0);
    int width = WIDTH + 2 * MARGIN, height = y + 2 * FOOTING;
    snug_put_format(out,
                    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                    "viewBox=\"0 0 %d %d\" role=\"img\" font-family=\"system-ui, sans-serif\" "
                    "font-size=\"13\" fill=\"" INK "\">\n<title>The memory plan of ",
                    width, height, width, height);
    snug_put_escaped_name(out, snug_title_of(model), COLUMNS);
    snug_put_format(out, ": %s</title>\n", snug_amount(after->bytes).text);
    for (size_t i = 0; i < picture->panel_count; i++)
        put_panel(picture, &picture->panels[i]);
    put_legend(picture, after->lanes.count - MIN(after->lanes.count, MOST_LANES), y + 16);
    snug_put(out, "</svg>\n");
    return SNUG_OK;
}
