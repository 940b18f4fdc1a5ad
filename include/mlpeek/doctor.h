/*
 * The facts that decide whether a debugger can step through an ELF file.
 *
 * What a callback is given lasts only until it returns. A string that the file lacks is NULL.
 * libdwarf 20210528 can crash on corrupt DWARF, so survey an untrusted file in a child process.
 */
#ifndef MLPEEK_DOCTOR_H
#define MLPEEK_DOCTOR_H

#include <mlpeek/base.h>

/* The `detail` of MLPEEK_INVALID from the functions here. */
enum mlpeek_file_fault {
    MLPEEK_NOT_REGULAR, /* a directory, a FIFO or a device */
    MLPEEK_NOT_ELF,
    MLPEEK_CUT_SHORT, /* a header points past the end of the file */
    MLPEEK_CORRUPT_DWARF,
};

struct mlpeek_bytes {
    const uint8_t *data;
    size_t size;
};

struct mlpeek_elf {
    uint16_t type;         /* ET_DYN and so on */
    uint16_t machine;      /* EM_X86_64 and so on */
    bool has_dwarf;        /* a .debug_info with contents */
    bool has_zstd;         /* some section is compressed with it */
    bool has_symbols;      /* a .symtab */
    bool has_file_symbols; /* named STT_FILE entries, which GNU's `strip -g` removes */
    bool has_debug_sup;    /* the supplement is named in DWARF 5's way, not by .gnu_debugaltlink */
    uint32_t debug_link_crc;
    const char *debug_link;
    struct mlpeek_bytes build_id;
    const char *supplement; /* the file into which dwz moved what several files share */
    struct mlpeek_bytes supplement_id;
    const char *soname;
    const char *rpath;
    const char *runpath;
};

/* Calls `needs` for each DT_NEEDED, and then `found` once. It reads no DWARF. */
MLPEEK_API struct mlpeek_error mlpeek_elf_describe(const char *path,
                                                   void (*needs)(const char *soname),
                                                   void (*found)(const struct mlpeek_elf *elf));

/* The checksum of a whole file, as .gnu_debuglink records it. */
MLPEEK_API struct mlpeek_error mlpeek_file_crc(const char *path, uint32_t *crc);

/* What kinds of entries a unit has, by its table of abbreviations. */
enum mlpeek_unit_trait {
    MLPEEK_HAS_TYPES = 1 << 0,          /* a type, a parameter or a prototype */
    MLPEEK_HAS_DECLARED_LINES = 1 << 1, /* DW_AT_decl_line */
    MLPEEK_HAS_CALL_SITES = 1 << 2,
    MLPEEK_HAS_ALL_CALLS = 1 << 3, /* DW_AT_call_all_calls */
    MLPEEK_HAS_LOCATION_LISTS = 1 << 4,
};

/* A compilation unit. Type units and dwz's partial units are left out. */
struct mlpeek_unit {
    const char *name;
    const char *directory;
    const char *producer;
    const char *dwo_name; /* set in a skeleton, whose entries are in that file */
    uint64_t dwo_id;      /* equal in a skeleton and its split unit; else 0 */
    uint32_t traits;
    uint16_t version;
    bool is_assembly;
};

struct mlpeek_survey {
    bool is_split;          /* the file is a .dwo or a .dwp */
    const char *supplement; /* where the file's supplement is, if it has one */
    void (*unit)(const struct mlpeek_unit *unit);
    /*
     * Called once for each path in the line tables. `md5` is 16 bytes, or NULL if the compiler gave
     * none or the path first comes after 250,000 rows: libdwarf decodes them all to reach it.
     */
    void (*source)(const char *path, const uint8_t *md5);
};

/* The file's function symbols, less those of the C and C++ runtimes, against its units. */
struct mlpeek_coverage {
    uint64_t functions;
    uint64_t uncovered;
    char example[256];      /* an uncovered function */
    char example_file[256]; /* the source file of one, if the symbols say */
};

/*
 * Reads each unit's root entry, abbreviations and address ranges, and the head of its line table.
 * The time grows with the number of units, not of entries. It follows no link to another file.
 */
MLPEEK_API struct mlpeek_error mlpeek_dwarf_survey(const char *path,
                                                   const struct mlpeek_survey *survey,
                                                   struct mlpeek_coverage *coverage);

#endif
