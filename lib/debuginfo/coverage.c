/* Which of a file's functions lie in no unit's addresses. */
#include "debuginfo/survey.h"
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add(struct mlpeek_ranges *ranges, uint64_t start, uint64_t end)
{
    /* Linkers put the code that they discarded at 0 or 1. */
    if (start <= 1 || end <= start)
        return;
    if (ranges->count == ranges->capacity) {
        size_t capacity = 2 * ranges->capacity + 64;
        struct mlpeek_range *items = reallocarray(ranges->items, capacity, sizeof *items);
        ranges->is_out_of_memory |= !items;
        if (!items)
            return;
        ranges->items = items;
        ranges->capacity = capacity;
    }
    ranges->items[ranges->count++] = (struct mlpeek_range){start, end};
}

/* .debug_ranges, of DWARF 4 and before. */
static void add_pairs(struct mlpeek_ranges *ranges, struct mlpeek_dwarf *dwarf, Dwarf_Die root,
                      uint64_t offset, uint64_t base)
{
    Dwarf_Ranges *pairs;
    Dwarf_Signed count;
    Dwarf_Off found_at;
    Dwarf_Unsigned size;
    if (!DWARF_CALL(dwarf, dwarf_get_ranges_b, dwarf->debug, offset, root, &found_at, &pairs,
                    &count, &size))
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (pairs[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = pairs[i].dwr_addr2;
        else if (pairs[i].dwr_type == DW_RANGES_ENTRY)
            add(ranges, base + pairs[i].dwr_addr1, base + pairs[i].dwr_addr2);
    }
    dwarf_dealloc(dwarf->debug, pairs, DW_DLA_RANGES);
}

/* .debug_rnglists, of DWARF 5. */
static void add_list(struct mlpeek_ranges *ranges, struct mlpeek_dwarf *dwarf,
                     Dwarf_Attribute attribute, Dwarf_Half form, uint64_t value)
{
    Dwarf_Rnglists_Head list;
    Dwarf_Unsigned count;
    Dwarf_Unsigned found_at;
    if (!DWARF_CALL(dwarf, dwarf_rnglists_get_rle_head, attribute, form, value, &list, &count,
                    &found_at))
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size;
        unsigned kind;
        Dwarf_Unsigned raw[2];
        Dwarf_Bool is_unknown;
        Dwarf_Unsigned start;
        Dwarf_Unsigned end;
        if (DWARF_CALL(dwarf, dwarf_get_rnglists_entry_fields_a, list, i, &size, &kind, &raw[0],
                       &raw[1], &is_unknown, &start, &end) &&
            !is_unknown && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
            kind != DW_RLE_base_addressx)
            add(ranges, start, end);
    }
    dwarf_dealloc_rnglists_head(list);
}

void mlpeek_ranges_add_unit(struct mlpeek_ranges *ranges, struct mlpeek_dwarf *dwarf,
                            Dwarf_Die root, uint16_t version)
{
    Dwarf_Addr low = 0;
    Dwarf_Addr high;
    Dwarf_Half form;
    enum Dwarf_Form_Class kind;
    if (DWARF_CALL(dwarf, dwarf_lowpc, root, &low) &&
        DWARF_CALL(dwarf, dwarf_highpc_b, root, &high, &form, &kind))
        add(ranges, low, kind == DW_FORM_CLASS_CONSTANT ? low + high : high);

    Dwarf_Attribute attribute;
    Dwarf_Unsigned value;
    if (!DWARF_CALL(dwarf, dwarf_attr, root, DW_AT_ranges, &attribute))
        return;
    if (DWARF_CALL(dwarf, dwarf_whatform, attribute, &form) &&
        (form == DW_FORM_rnglistx ? DWARF_CALL(dwarf, dwarf_formudata, attribute, &value)
                                  : DWARF_CALL(dwarf, dwarf_global_formref, attribute, &value))) {
        if (version >= 5)
            add_list(ranges, dwarf, attribute, form, value);
        else
            add_pairs(ranges, dwarf, root, value, low);
    }
    dwarf_dealloc_attribute(attribute);
}

static int by_start(const void *left, const void *right)
{
    const struct mlpeek_range *a = left;
    const struct mlpeek_range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int by_containing(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mlpeek_range *range = item;
    return (address >= range->end) - (address < range->start);
}

/* After this no two ranges overlap, which a binary search needs. */
static void merge(struct mlpeek_ranges *ranges)
{
    if (!ranges->count)
        return;
    qsort(ranges->items, ranges->count, sizeof *ranges->items, by_start);
    struct mlpeek_range *last = ranges->items;
    for (size_t i = 1; i < ranges->count; i++) {
        if (ranges->items[i].start <= last->end)
            last->end = MAX(last->end, ranges->items[i].end);
        else
            *++last = ranges->items[i];
    }
    ranges->count = (size_t)(last - ranges->items) + 1;
}

/* The toolchain links these in from archives of its own, whatever flags the user gave. */
static bool is_from_toolchain(const char *name)
{
    static const char *const standard[] = {"_ZSt",      "_ZNS",   "_ZNKS",    "_ZT",
                                           "_ZN9__gnu", "atexit", "at_quick", "pthread_atfork"};
    for (size_t i = 0; i < COUNT_OF(standard); i++) {
        if (strncmp(name, standard[i], strlen(standard[i])) == 0)
            return true;
    }
    return name[0] == '_' && name[1] != 'Z';
}

/* The linker names an object, not a source, if that came stripped, as libgcc's do. */
static bool is_prebuilt(const char *source)
{
    const char *suffix = strrchr(source, '.');
    return suffix && strcmp(suffix, ".o") == 0;
}

/* The full table if there is one, else the exported symbols. */
static Elf_Scn *symbol_table(Elf *elf, GElf_Shdr *header)
{
    Elf_Scn *best = NULL;
    GElf_Shdr each;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        if (gelf_getshdr(section, &each) &&
            (each.sh_type == SHT_SYMTAB || (each.sh_type == SHT_DYNSYM && !best))) {
            best = section;
            *header = each;
        }
    }
    return best;
}

void mlpeek_ranges_cover(struct mlpeek_ranges *ranges, const struct mlpeek_elf_file *file,
                         struct mlpeek_coverage *coverage)
{
    merge(ranges);
    GElf_Shdr header = {0};
    Elf_Data *symbols = elf_getdata(symbol_table(file->elf, &header), NULL);
    const char *source = ""; /* An STT_FILE entry comes before that file's local symbols. */
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            source = name;
        if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
            source = "";
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size ||
            symbol.st_shndx == SHN_UNDEF || is_from_toolchain(name) || is_prebuilt(source))
            continue;
        coverage->functions++;
        if (ranges->count && bsearch(&symbol.st_value, ranges->items, ranges->count,
                                     sizeof *ranges->items, by_containing))
            continue;
        if (!coverage->uncovered++) {
            snprintf(coverage->example, sizeof coverage->example, "%s", name);
            snprintf(coverage->example_file, sizeof coverage->example_file, "%s", source);
        }
    }
}
