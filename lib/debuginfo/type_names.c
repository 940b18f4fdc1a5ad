#include "type_names.h"

#include "internal.h"

#include <mlpeek/layouts.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool mlpeek_is_struct_tag(Dwarf_Half tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static int compare_names(const void *first, const void *second)
{
    const struct type_name *a = first, *b = second;
    if (a->scope != b->scope)
        return (uintptr_t)a->scope < (uintptr_t)b->scope ? -1 : 1;
    return strcmp(a->leaf, b->leaf);
}

struct type_name *mlpeek_type_name_in(struct type_names *names, struct type_name *scope,
                                      const char *leaf)
{
    struct type_name wanted = {.scope = scope, .leaf = leaf};
    struct type_name **known = (struct type_name **)tfind(&wanted, &names->tree, compare_names);
    if (known)
        return *known;

    size_t leaf_at = scope ? strlen(scope->full) + 2 : 0, size = leaf_at + strlen(leaf) + 1;
    struct type_name *name = malloc(sizeof *name + size);
    if (name) {
        char *full = (char *)(name + 1);
        (void)snprintf(full, size, "%s%s%s", scope ? scope->full : "", scope ? "::" : "", leaf);
        *name = (struct type_name){.scope = scope, .leaf = full + leaf_at, .full = full};
        name->is_standard =
            scope ? scope->is_standard : !strcmp(leaf, "std") || !strcmp(leaf, "__gnu_cxx");
    }
    if (!name || !tsearch(name, &names->tree, compare_names)) {
        free(name);
        names->error = OUT_OF_MEMORY;
        return NULL;
    }
    name->next = names->all;
    return names->all = name;
}

static int compare_keys(const void *key, const void *entry)
{
    uint64_t a = *(const uint64_t *)key, b = ((const struct named_die *)entry)->key;
    return (a > b) - (a < b);
}

struct type_name *mlpeek_type_name_of(const struct type_names *names, uint64_t key)
{
    if (!names->dies)
        return NULL;
    const struct named_die *found =
        bsearch(&key, names->dies, names->die_count, sizeof *found, compare_keys);
    return found ? found->name : NULL;
}

static void remember(struct type_names *names, uint64_t key, struct type_name *name)
{
    if (names->die_count == names->die_capacity) {
        size_t capacity = 2 * names->die_capacity + 1024;
        struct named_die *grown = reallocarray(names->dies, capacity, sizeof *grown);
        if (!grown) {
            names->error = OUT_OF_MEMORY;
            return;
        }
        names->dies = grown, names->die_capacity = capacity;
    }
    names->dies[names->die_count++] = (struct named_die){key, name};
}

static struct type_name *name_for(struct type_names *names, Dwarf_Die die, struct type_name *scope)
{
    struct mlpeek_dwarf *dwarf = names->dwarf;
    /* gcc may define a type outside its scope, and point back to the declaration. */
    Dwarf_Die declaration = mlpeek_die_follow(dwarf, die, DW_AT_specification);
    if (declaration) {
        struct type_name *name = mlpeek_type_name_of(names, mlpeek_die_key(dwarf, declaration));
        dwarf_dealloc_die(declaration);
        return name;
    }
    const char *leaf = mlpeek_die_name(dwarf, die);
    /* clang leaves the name of an enclosing class to that class's own type unit. */
    Dwarf_Die in_own_unit = leaf ? NULL : mlpeek_die_follow(dwarf, die, DW_AT_signature);
    if (in_own_unit) {
        leaf = mlpeek_die_name(dwarf, in_own_unit);
        dwarf_dealloc_die(in_own_unit);
    }
    if (!leaf && mlpeek_die_tag(dwarf, die) == DW_TAG_namespace)
        leaf = "(anonymous namespace)";
    return leaf ? mlpeek_type_name_in(names, scope, leaf) : NULL;
}

static void define(struct type_names *names, Dwarf_Die die, Dwarf_Half tag, struct type_name *name)
{
    struct mlpeek_dwarf *dwarf = names->dwarf;
    uint64_t key = mlpeek_die_key(dwarf, die), size = 0;
    if (tag == DW_TAG_typedef) {
        /* In `typedef struct a a`, the struct takes the name. */
        name->definition = name->definition ? name->definition : key;
        return;
    }
    remember(names, key, name);
    if (mlpeek_die_flag(dwarf, die, DW_AT_declaration) ||
        !mlpeek_die_unsigned(dwarf, die, DW_AT_byte_size, &size))
        return;
    if (!name->size)
        name->definition = key, name->size = size;
    name->is_ambiguous |= name->size != size;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void walk(struct type_names *names, Dwarf_Die parent, struct type_name *scope, int depth)
{
    struct mlpeek_dwarf *dwarf = names->dwarf;
    if (depth > MLPEEK_MAX_TYPE_DEPTH) {
        names->error = FAILURE(MLPEEK_TOO_LARGE, MLPEEK_MAX_TYPE_DEPTH);
        return;
    }
    for (Dwarf_Die die = mlpeek_die_child(dwarf, parent); die; die = mlpeek_die_next(dwarf, die)) {
        Dwarf_Half tag = mlpeek_die_tag(dwarf, die);
        bool is_struct = mlpeek_is_struct_tag(tag), is_namespace = tag == DW_TAG_namespace;
        bool is_typedef = tag == DW_TAG_typedef && !(scope && scope->is_standard);
        if (!is_struct && !is_namespace && !is_typedef && tag != DW_TAG_enumeration_type)
            continue;
        struct type_name *name = name_for(names, die, scope);
        if (name && !is_namespace)
            define(names, die, tag, name);
        if (name && (is_namespace || (is_struct && !name->is_standard)))
            walk(names, die, name, depth + 1);
    }
}

void mlpeek_type_names_init(struct mlpeek_dwarf *dwarf, struct type_names *names)
{
    *names = (struct type_names){.dwarf = dwarf};
    while (!names->error.code) {
        Dwarf_Die unit = mlpeek_dwarf_next_unit(dwarf);
        if (!unit)
            break;
        walk(names, unit, NULL, 0);
        dwarf_dealloc_die(unit);
    }
}

void mlpeek_type_names_deinit(struct type_names *names)
{
    tdestroy(names->tree, free);
    free(names->dies);
}
