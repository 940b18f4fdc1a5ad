/* The layouts of C and C++ types, from the DWARF of a program, library or object file. */
#ifndef MLPEEK_LAYOUTS_H
#define MLPEEK_LAYOUTS_H

#include <mlpeek/base.h>

/* Scopes, and chains of pointers, arrays and typedefs, may nest this deep. */
#define MLPEEK_MAX_TYPE_DEPTH 200

enum mlpeek_type_kind {
    MLPEEK_TYPE_OTHER,
    MLPEEK_TYPE_STRUCT, /* also a class or a union */
    MLPEEK_TYPE_ENUM,
    MLPEEK_TYPE_TYPEDEF,
    MLPEEK_TYPE_POINTER, /* also a reference */
    MLPEEK_TYPE_ARRAY,
    MLPEEK_TYPE_SIGNED,
    MLPEEK_TYPE_UNSIGNED,
    MLPEEK_TYPE_FLOAT,
    MLPEEK_TYPE_BOOL,
};

enum mlpeek_part_role {
    MLPEEK_PART_MEMBER,
    MLPEEK_PART_BASE,     /* also an anonymous member; a virtual base has no offset, and no part */
    MLPEEK_PART_ARGUMENT, /* a type that is an argument of a template */
    MLPEEK_PART_ENUMERATOR,
};

struct mlpeek_type_part {
    enum mlpeek_part_role role;
    const char *name;
    const char *type; /* NULL for an enumerator */
    int64_t value;    /* an enumerator's value; else the offset in bits */
    int64_t bits;     /* the width of a bit-field; else 0 */
};

/* Types refer to each other by qualified name, seeing through typedefs and qualifiers. */
struct mlpeek_type {
    const char *name;
    enum mlpeek_type_kind kind;
    uint64_t size;
    const char *target; /* of a typedef, a pointer or an array */
    const struct mlpeek_type_part *parts;
    size_t part_count;
};

/*
 * Calls `found` once for each type whose name `is_wanted` accepts, and for each type that those
 * refer to. What `found` is given lasts until it returns.
 *
 * A type that is only declared is left out, and so is one that two units define with different
 * sizes. The structs of the C++ standard library come with their template arguments alone.
 * MLPEEK_INVALID means that the file is not whole ELF, or that its DWARF is corrupt.
 */
MLPEEK_API struct mlpeek_error mlpeek_layouts_read(const char *path,
                                                   void (*is_wanted)(const char *name, bool *yes),
                                                   void (*found)(const struct mlpeek_type *type));

#endif
