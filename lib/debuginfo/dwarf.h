/*
 * What the readers of DWARF share. It alone knows how libdwarf 20210528 differs from 2.x.
 *
 * A function here answers NULL or false both for what is absent and for what is corrupt. The
 * second also sets `damaged`, so a reader checks that once, when it has finished.
 */
#ifndef MLPEEK_DEBUGINFO_DWARF_H
#define MLPEEK_DEBUGINFO_DWARF_H

#include <dwarf.h>
#include <libdwarf.h>
#include <mlpeek/base.h>

struct mlpeek_dwarf {
    Dwarf_Debug debug; /* NULL if the file has no DWARF */
    Dwarf_Error error; /* for the last parameter of libdwarf's functions */
    bool damaged;
    bool past_info; /* the walk over units has reached .debug_types */
    struct {
        Dwarf_Half version;
        Dwarf_Half type;
        Dwarf_Off abbreviations;
        Dwarf_Sig8 signature;
    } unit;                          /* the header of the unit that the walk is at */
    struct mlpeek_dwarf *supplement; /* the caller may set this to dwz's file, for its strings */
};

enum mlpeek_dwarf_choice {
    MLPEEK_DWARF_OWN,    /* the file's own sections */
    MLPEEK_DWARF_LINKED, /* those of the debug file that it names, if that is found; else its own */
    MLPEEK_DWARF_SPLIT,  /* its .dwo sections */
};

/* Opens a regular file without waiting on a FIFO. Anything else is MLPEEK_INVALID. */
struct mlpeek_error mlpeek_open_regular(const char *path, int *fd);

/*
 * Opens a program, library, relocatable object or debug file. One with no DWARF opens, and has no
 * units. MLPEEK_INVALID means that it is not whole ELF. There is nothing to close on failure.
 */
struct mlpeek_error mlpeek_dwarf_open(const char *path, enum mlpeek_dwarf_choice choice,
                                      struct mlpeek_dwarf *dwarf);

/* Also frees every DIE, attribute and string that came from it. */
void mlpeek_dwarf_close(struct mlpeek_dwarf *dwarf);

/* Whether a call of libdwarf succeeded. Notes the damage if it failed. */
bool mlpeek_dwarf_ok(struct mlpeek_dwarf *dwarf, int result);

/* The same for a function of libdwarf and all of its arguments but the last. */
#define DWARF_CALL(dwarf, function, ...) \
    mlpeek_dwarf_ok(dwarf, function(__VA_ARGS__, &(dwarf)->error))

/* The root of the next unit, type units included. After NULL, it starts again. */
Dwarf_Die mlpeek_dwarf_next_unit(struct mlpeek_dwarf *dwarf);

/* for (child = mlpeek_die_child(dwarf, die); child; child = mlpeek_die_next(dwarf, child)) */
Dwarf_Die mlpeek_die_child(struct mlpeek_dwarf *dwarf, Dwarf_Die parent);
/* Frees `die`. After leaving such a loop early, call dwarf_dealloc_die(). */
Dwarf_Die mlpeek_die_next(struct mlpeek_dwarf *dwarf, Dwarf_Die die);

/* The DIE that an attribute refers to, in any unit of the same file. */
Dwarf_Die mlpeek_die_follow(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute);

/* A number that tells a DIE from all others in its file, and the DIE for such a number. */
uint64_t mlpeek_die_key(struct mlpeek_dwarf *dwarf, Dwarf_Die die);
Dwarf_Die mlpeek_die_at(struct mlpeek_dwarf *dwarf, uint64_t key);

Dwarf_Half mlpeek_die_tag(struct mlpeek_dwarf *dwarf, Dwarf_Die die);
bool mlpeek_die_has(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute);
bool mlpeek_die_flag(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute);

/* These last until the file is closed. NULL also if the string is in a missing `supplement`. */
const char *mlpeek_die_string(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute);
const char *mlpeek_die_name(struct mlpeek_dwarf *dwarf, Dwarf_Die die);

/*
 * False also if the attribute is no constant, such as an expression. DW_FORM_dataN has no sign of
 * its own: the first extends it with zeros, and the second with its top bit.
 */
bool mlpeek_die_unsigned(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute,
                         uint64_t *value);
bool mlpeek_die_signed(struct mlpeek_dwarf *dwarf, Dwarf_Die die, Dwarf_Half attribute,
                       int64_t *value);

#endif
