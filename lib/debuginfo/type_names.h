/* The qualified name of each type in a file. libdwarf cannot say which scope a DIE is in. */
#ifndef MLPEEK_DEBUGINFO_TYPE_NAMES_H
#define MLPEEK_DEBUGINFO_TYPE_NAMES_H

#include "dwarf.h"

/* One for each distinct name, however many units repeat the type. */
struct type_name {
    struct type_name *scope;
    const char *leaf;
    const char *full;
    uint64_t definition; /* a DIE's key; 0 if the type is only declared */
    uint64_t size;
    bool is_standard;  /* in the C++ standard library */
    bool is_ambiguous; /* two definitions differ in size */
    bool is_queued;
    struct type_name *next_queued;
    struct type_name *next; /* in the list of all names */
};

struct type_names {
    struct mlpeek_dwarf *dwarf;
    struct mlpeek_error error;
    struct type_name *all;
    void *tree;
    struct named_die {
        uint64_t key;
        struct type_name *name;
    } *dies; /* in the order of their keys */
    size_t die_count, die_capacity;
};

/* Walks every unit. Call mlpeek_type_names_deinit() even if `error` is set. */
void mlpeek_type_names_init(struct mlpeek_dwarf *dwarf, struct type_names *names);
void mlpeek_type_names_deinit(struct type_names *names);

/* NULL if the walk did not name that DIE. */
struct type_name *mlpeek_type_name_of(const struct type_names *names, uint64_t key);

/* Finds or adds a name; `scope` may be NULL. NULL, with `error` set, if memory runs out. */
struct type_name *mlpeek_type_name_in(struct type_names *names, struct type_name *scope,
                                      const char *leaf);

bool mlpeek_is_struct_tag(Dwarf_Half tag);

#endif
