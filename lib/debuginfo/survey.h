/* The parts of mlpeek_dwarf_survey() that gather something over all units. */
#ifndef MLPEEK_DEBUGINFO_SURVEY_H
#define MLPEEK_DEBUGINFO_SURVEY_H

#include "debuginfo/dwarf.h"
#include "debuginfo/elf_file.h"

/* The addresses that units describe. Start it zeroed, and free `items`. */
struct mlpeek_ranges {
    struct mlpeek_range {
        uint64_t start;
        uint64_t end;
    } *items;
    size_t count;
    size_t capacity;
    bool is_out_of_memory;
};

void mlpeek_ranges_add_unit(struct mlpeek_ranges *ranges, struct mlpeek_dwarf *dwarf,
                            Dwarf_Die root, uint16_t version);
void mlpeek_ranges_cover(struct mlpeek_ranges *ranges, const struct mlpeek_elf_file *file,
                         struct mlpeek_coverage *coverage);

/* The source files reported so far. */
struct mlpeek_sources {
    void (*found)(const char *path, const uint8_t *md5);
    void *seen; /* a tree of tsearch() */
    int64_t rows_decoded;
};

void mlpeek_sources_add_unit(struct mlpeek_sources *sources, struct mlpeek_dwarf *dwarf,
                             Dwarf_Die root, const struct mlpeek_unit *unit);
void mlpeek_sources_deinit(struct mlpeek_sources *sources);

#endif
