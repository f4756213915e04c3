/* Reads an operator's axes back into labels. */
#include "base/arith.h"
#include "ops/labels.h"

static void take_label(struct labels *labels, char *to, char label)
{
    if (label == '_')
        return;
    *to = label;
    labels->used = MAX(labels->used, label_number(label) + 1);
}

/* Labels hold one passage for each input, so a clause that names an input again is left out. */
static void parse_passage(struct labels *labels, const char *clause, uint8_t number)
{
    for (const char *text = clause; text == clause || *text == '+';) {
        text++;
        if (labels->in[snug_take_axes_number(&text)].passage)
            return;
    }
    for (const char *text = clause; text == clause || *text == '+';) {
        text++;
        labels->in[snug_take_axes_number(&text)].passage = number;
    }
}

void snug_parse_labels(const char *axes, struct labels *labels)
{
    for (size_t i = 0; i < labels->in_count + labels->out_count; i++) {
        struct labelled *operand = &labels->in[i];
        axes += i == labels->in_count ? 2 : i > 0;
        operand->is_marked = *axes == '+' || *axes == '*';
        axes += operand->is_marked;
        for (size_t axis = 0, count = count_labels(axes); axis < count; axis++)
            take_label(labels, &operand->at[axis], *axes++);
    }
    for (uint8_t passages = 0; (axes = strchr(axes, ';')); axes++) {
        if (label_number(axes[1]) < LABEL_COUNT) {
            const char *extent = axes + strlen(";h=");
            snug_limit_label(labels, axes[1], (int64_t)snug_take_axes_number(&extent));
        } else if (passages < MAX_PASSAGES) {
            parse_passage(labels, axes, ++passages);
        }
    }
}
