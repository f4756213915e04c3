/* The table of operator kinds, and their lookup by name. */
#include "ir/graph/kinds.h"

#include <string.h>

#define ROW(identifier, name, needs, traits) {name, needs, traits},

const struct kind_facts snug_kinds[KIND_COUNT] = {{NULL, 0, 0}, SNUG_KINDS(ROW)};

enum kind snug_kind_named(const char *name)
{
    enum kind kind = name != NULL;
    while (name && kind < KIND_COUNT && strcmp(snug_kinds[kind].name, name) != 0)
        kind++;
    return kind;
}
