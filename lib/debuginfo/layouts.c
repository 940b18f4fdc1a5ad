#include "internal.h"
#include "type_names.h"

#include <mlpeek/layouts.h>
#include <stdio.h>
#include <stdlib.h>

struct reading {
    struct mlpeek_dwarf dwarf;
    struct type_names names;
    struct type_name *queue;
    struct mlpeek_type_part *parts;
    size_t part_count, part_capacity;
};

static struct type_name *enqueue(struct reading *reading, struct type_name *name)
{
    if (name && !name->is_queued) {
        name->is_queued = true;
        name->next_queued = reading->queue;
        reading->queue = name;
    }
    return name;
}

static uint64_t number(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute)
{
    uint64_t value;
    return mlpeek_die_unsigned(dwarf, die, attribute, &value) ? value : 0;
}

static bool is_pointer_tag(Dwarf_Half tag)
{
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

static bool is_transparent_tag(Dwarf_Half tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

/* Over all dimensions. */
static uint64_t array_length(struct mlpeek_dwarf *dwarf, Dwarf_Die array)
{
    uint64_t length = 1, last;
    for (Dwarf_Die die = mlpeek_die_child(dwarf, array); die; die = mlpeek_die_next(dwarf, die)) {
        bool has_last = mlpeek_die_unsigned(dwarf, die, DW_AT_upper_bound, &last);
        length *= has_last ? last + 1 : number(dwarf, die, DW_AT_count);
    }
    return length;
}

static struct type_name *type_of(struct reading *reading, Dwarf_Die user, struct type_name *owner,
                                 int depth);

/* For a type that no scope names. An anonymous one is named after its first user. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static struct type_name *make_name(struct reading *reading, Dwarf_Die die, struct type_name *owner,
                                   int depth)
{
    struct mlpeek_dwarf *dwarf = &reading->dwarf;
    Dwarf_Half tag = mlpeek_die_tag(dwarf, die);
    uint64_t size = number(dwarf, die, DW_AT_byte_size);
    const char *own = mlpeek_die_name(dwarf, die);
    struct type_name *scope = NULL;
    char *leaf;
    int length;
    if (is_pointer_tag(tag) || tag == DW_TAG_array_type) {
        struct type_name *target = type_of(reading, die, owner, depth + 1);
        if (!target)
            return NULL;
        uint64_t count = is_pointer_tag(tag) ? 0 : array_length(dwarf, die);
        size = is_pointer_tag(tag) ? sizeof(uint64_t) : count * target->size;
        length = is_pointer_tag(tag) ? asprintf(&leaf, "%s*", target->full)
                                     : asprintf(&leaf, "%s[%ju]", target->full, (uintmax_t)count);
    } else if (mlpeek_is_struct_tag(tag) || tag == DW_TAG_enumeration_type) {
        scope = owner;
        length = asprintf(&leaf, "(%s %zu)", own ? own : "anonymous", reading->part_count);
    } else {
        length = asprintf(&leaf, "%s", own ? own : "(function)");
    }
    if (length < 0) {
        reading->names.error = OUT_OF_MEMORY;
        return NULL;
    }
    struct type_name *name = mlpeek_type_name_in(&reading->names, scope, leaf);
    free(leaf);
    if (name && !name->definition)
        name->definition = mlpeek_die_key(dwarf, die), name->size = size;
    return name;
}

/* The type of a member, or the target of a type. NULL on failure. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static struct type_name *type_of(struct reading *reading, Dwarf_Die user, struct type_name *owner,
                                 int depth)
{
    struct mlpeek_dwarf *dwarf = &reading->dwarf;
    if (depth > MLPEEK_MAX_TYPE_DEPTH) {
        reading->names.error = FAILURE(MLPEEK_TOO_LARGE, MLPEEK_MAX_TYPE_DEPTH);
        return NULL;
    }
    Dwarf_Die die = mlpeek_die_follow(dwarf, user, DW_AT_signature);
    die = die ? die : mlpeek_die_follow(dwarf, user, DW_AT_type);
    if (!die)
        return mlpeek_type_name_in(&reading->names, NULL, "void");
    struct type_name *name;
    if (is_transparent_tag(mlpeek_die_tag(dwarf, die)) ||
        mlpeek_die_has(dwarf, die, DW_AT_signature))
        name = type_of(reading, die, owner, depth + 1);
    else
        name = mlpeek_type_name_of(&reading->names, mlpeek_die_key(dwarf, die));
    name = name || reading->names.error.code ? name : make_name(reading, die, owner, depth);
    dwarf_dealloc_die(die);
    return enqueue(reading, name);
}

/* In bits. False for a static member or a virtual base. */
static bool find_offset(struct mlpeek_dwarf *dwarf, Dwarf_Die die, uint64_t *offset)
{
    uint64_t bytes = 0;
    int64_t from_top;
    if (mlpeek_die_unsigned(dwarf, die, DW_AT_data_bit_offset, offset))
        return true;
    if (mlpeek_die_flag(dwarf, die, DW_AT_declaration) ||
        (mlpeek_die_has(dwarf, die, DW_AT_data_member_location) &&
         !mlpeek_die_unsigned(dwarf, die, DW_AT_data_member_location, &bytes)))
        return false;
    *offset = 8 * bytes;
    /* The older form counts from the top bit of the word that holds the field. */
    if (mlpeek_die_signed(dwarf, die, DW_AT_bit_offset, &from_top))
        *offset += 8 * number(dwarf, die, DW_AT_byte_size) - (uint64_t)from_top -
                   number(dwarf, die, DW_AT_bit_size);
    return true;
}

static void add_part(struct reading *reading, Dwarf_Die die, struct type_name *owner)
{
    struct mlpeek_dwarf *dwarf = &reading->dwarf;
    Dwarf_Half tag = mlpeek_die_tag(dwarf, die);
    struct mlpeek_type_part part = {.name = mlpeek_die_name(dwarf, die)};
    uint64_t value = 0;
    if (tag == DW_TAG_enumerator) {
        part.role = MLPEEK_PART_ENUMERATOR;
        value = number(dwarf, die, DW_AT_const_value);
    } else if (tag == DW_TAG_template_type_parameter) {
        part.role = MLPEEK_PART_ARGUMENT;
    } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) && !owner->is_standard &&
               find_offset(dwarf, die, &value)) {
        part.role = part.name ? MLPEEK_PART_MEMBER : MLPEEK_PART_BASE;
        part.bits = (int64_t)number(dwarf, die, DW_AT_bit_size);
    } else {
        return;
    }
    part.value = (int64_t)value;
    if (part.role != MLPEEK_PART_ENUMERATOR) {
        struct type_name *type = type_of(reading, die, owner, 0);
        if (!type)
            return;
        part.type = type->full;
    }
    if (reading->part_count == reading->part_capacity) {
        size_t capacity = 2 * reading->part_capacity + 64;
        struct mlpeek_type_part *grown = reallocarray(reading->parts, capacity, sizeof *grown);
        if (!grown) {
            reading->names.error = OUT_OF_MEMORY;
            return;
        }
        reading->parts = grown, reading->part_capacity = capacity;
    }
    reading->parts[reading->part_count++] = part;
}

static enum mlpeek_type_kind kind_of(struct mlpeek_dwarf *dwarf, Dwarf_Die die)
{
    Dwarf_Half tag = mlpeek_die_tag(dwarf, die);
    switch (tag == DW_TAG_base_type ? number(dwarf, die, DW_AT_encoding) : 0) {
    case DW_ATE_boolean:
        return MLPEEK_TYPE_BOOL;
    case DW_ATE_float:
        return MLPEEK_TYPE_FLOAT;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return MLPEEK_TYPE_SIGNED;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return MLPEEK_TYPE_UNSIGNED;
    default:
        return mlpeek_is_struct_tag(tag)        ? MLPEEK_TYPE_STRUCT
               : is_pointer_tag(tag)            ? MLPEEK_TYPE_POINTER
               : tag == DW_TAG_enumeration_type ? MLPEEK_TYPE_ENUM
               : tag == DW_TAG_typedef          ? MLPEEK_TYPE_TYPEDEF
               : tag == DW_TAG_array_type       ? MLPEEK_TYPE_ARRAY
                                                : MLPEEK_TYPE_OTHER;
    }
}

static void describe(struct reading *reading, Dwarf_Die die, struct type_name *name,
                     void (*found)(const struct mlpeek_type *type))
{
    struct mlpeek_dwarf *dwarf = &reading->dwarf;
    struct mlpeek_type type = {.name = name->full, .kind = kind_of(dwarf, die), .size = name->size};
    reading->part_count = 0;
    if (type.kind == MLPEEK_TYPE_STRUCT || type.kind == MLPEEK_TYPE_ENUM) {
        for (Dwarf_Die part = mlpeek_die_child(dwarf, die); part;
             part = mlpeek_die_next(dwarf, part))
            add_part(reading, part, name);
    } else if (type.kind == MLPEEK_TYPE_TYPEDEF || type.kind == MLPEEK_TYPE_POINTER ||
               type.kind == MLPEEK_TYPE_ARRAY) {
        struct type_name *target = type_of(reading, die, name, 0);
        if (!target || target == name) /* `typedef struct a a`, where `a` is only declared */
            return;
        type.target = target->full;
    }
    type.parts = reading->parts, type.part_count = reading->part_count;
    found(&type);
}

static struct mlpeek_error read_types(const char *path, enum mlpeek_dwarf_choice choice,
                                      void (*is_wanted)(const char *name, bool *yes),
                                      void (*found)(const struct mlpeek_type *type), bool *has_any)
{
    struct reading reading = {0};
    RETURN_IF_FAILED(mlpeek_dwarf_open(path, choice, &reading.dwarf));
    mlpeek_type_names_init(&reading.dwarf, &reading.names);
    *has_any = reading.names.all;
    for (struct type_name *name = reading.names.all; name; name = name->next) {
        bool yes = false;
        if (name->definition && !name->is_standard)
            is_wanted(name->full, &yes);
        if (yes)
            enqueue(&reading, name);
    }
    while (reading.queue && !reading.names.error.code) {
        struct type_name *name = reading.queue;
        reading.queue = name->next_queued;
        Dwarf_Die die = name->definition && !name->is_ambiguous
                            ? mlpeek_die_at(&reading.dwarf, name->definition)
                            : NULL;
        if (die) {
            describe(&reading, die, name, found);
            dwarf_dealloc_die(die);
        }
    }
    struct mlpeek_error error =
        reading.dwarf.damaged ? FAILURE(MLPEEK_INVALID, 0) : reading.names.error;
    free(reading.parts);
    mlpeek_type_names_deinit(&reading.names);
    mlpeek_dwarf_close(&reading.dwarf);
    return error;
}

struct mlpeek_error mlpeek_layouts_read(const char *path,
                                        void (*is_wanted)(const char *name, bool *yes),
                                        void (*found)(const struct mlpeek_type *type))
{
    bool has_any;
    RETURN_IF_FAILED(read_types(path, MLPEEK_DWARF_LINKED, is_wanted, found, &has_any));
    return has_any ? SUCCESS : read_types(path, MLPEEK_DWARF_SPLIT, is_wanted, found, &has_any);
}
