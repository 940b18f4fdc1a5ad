/* Walks a file's units, and says what kind each is. */
#include "debuginfo/survey.h"

#include "internal.h"

#include <stdlib.h>
#include <string.h>

static uint32_t traits_of_tag(Dwarf_Half tag)
{
    switch (tag) {
    case DW_TAG_formal_parameter:
    case DW_TAG_imported_unit:
        return MLPEEK_HAS_TYPES;
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
        return MLPEEK_HAS_CALL_SITES;
    default:
        return 0;
    }
}

static uint32_t traits_of_attribute(Dwarf_Unsigned attribute, Dwarf_Unsigned form)
{
    switch (attribute) {
    case DW_AT_type:
    case DW_AT_prototyped:
        return MLPEEK_HAS_TYPES;
    case DW_AT_decl_line:
        return MLPEEK_HAS_DECLARED_LINES;
    case DW_AT_call_all_calls:
    case DW_AT_GNU_all_call_sites:
        return MLPEEK_HAS_ALL_CALLS;
    case DW_AT_location:
        return form == DW_FORM_sec_offset || form == DW_FORM_loclistx ? MLPEEK_HAS_LOCATION_LISTS
                                                                      : 0;
    default:
        return 0;
    }
}

/* Compilers list only the abbreviations that they use, so no entry has to be visited. */
static uint32_t traits_of_table(struct mlpeek_dwarf *dwarf, uint64_t offset)
{
    uint32_t traits = 0;
    Dwarf_Abbrev abbreviation;
    Dwarf_Unsigned size;
    Dwarf_Unsigned count;
    while (
        DWARF_CALL(dwarf, dwarf_get_abbrev, dwarf->debug, offset, &abbreviation, &size, &count)) {
        Dwarf_Half tag = 0;
        DWARF_CALL(dwarf, dwarf_get_abbrev_tag, abbreviation, &tag);
        traits |= traits_of_tag(tag);
        for (Dwarf_Unsigned i = 0; tag && i < count; i++) {
            Dwarf_Unsigned attribute;
            Dwarf_Unsigned form;
            Dwarf_Signed constant;
            Dwarf_Off at;
            if (DWARF_CALL(dwarf, dwarf_get_abbrev_entry_b, abbreviation, i, false, &attribute,
                           &form, &constant, &at))
                traits |= traits_of_attribute(attribute, form);
        }
        dwarf_dealloc(dwarf->debug, abbreviation, DW_DLA_ABBREV);
        if (!tag || !size)
            break;
        offset += size;
    }
    return traits;
}

static struct mlpeek_unit describe(struct mlpeek_dwarf *dwarf, Dwarf_Die root)
{
    struct mlpeek_unit unit = {
        .name = mlpeek_die_name(dwarf, root),
        .directory = mlpeek_die_string(dwarf, root, DW_AT_comp_dir),
        .producer = mlpeek_die_string(dwarf, root, DW_AT_producer),
        .dwo_name = mlpeek_die_string(dwarf, root, DW_AT_dwo_name),
        .version = dwarf->unit.version,
    };
    if (!unit.dwo_name)
        unit.dwo_name = mlpeek_die_string(dwarf, root, DW_AT_GNU_dwo_name);
    if (dwarf->unit.type == DW_UT_skeleton || dwarf->unit.type == DW_UT_split_compile)
        memcpy(&unit.dwo_id, &dwarf->unit.signature, sizeof unit.dwo_id);
    mlpeek_die_unsigned(dwarf, root, DW_AT_GNU_dwo_id, &unit.dwo_id);
    uint64_t language;
    unit.is_assembly = mlpeek_die_unsigned(dwarf, root, DW_AT_language, &language) &&
                       language == DW_LANG_Mips_Assembler;
    return unit;
}

static struct mlpeek_error walk(struct mlpeek_dwarf *dwarf, const struct mlpeek_elf_file *file,
                                const struct mlpeek_survey *survey,
                                struct mlpeek_coverage *coverage)
{
    struct mlpeek_ranges ranges = {0};
    struct mlpeek_sources sources = {.found = survey->source};
    /* Units that share a table come one after another. */
    uint64_t table = UINT64_MAX;
    uint32_t traits = 0;
    for (Dwarf_Die root = mlpeek_dwarf_next_unit(dwarf); root && !dwarf->damaged;
         root = mlpeek_dwarf_next_unit(dwarf)) {
        Dwarf_Half tag = mlpeek_die_tag(dwarf, root);
        if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit) {
            if (table != dwarf->unit.abbreviations) {
                table = dwarf->unit.abbreviations;
                traits = traits_of_table(dwarf, table);
            }
            struct mlpeek_unit unit = describe(dwarf, root);
            unit.traits = traits;
            survey->unit(&unit);
            if (!survey->is_split) {
                mlpeek_ranges_add_unit(&ranges, dwarf, root, unit.version);
                mlpeek_sources_add_unit(&sources, dwarf, root, &unit);
            }
        } else if (tag != DW_TAG_type_unit && tag != DW_TAG_partial_unit) {
            dwarf->damaged = true;
        }
        dwarf_dealloc_die(root);
    }
    /* An object's code has no addresses yet. */
    if (file->header.e_type != ET_REL)
        mlpeek_ranges_cover(&ranges, file, coverage);
    mlpeek_sources_deinit(&sources);
    free(ranges.items);
    if (ranges.is_out_of_memory)
        return OUT_OF_MEMORY;
    return dwarf->damaged ? FAILURE(MLPEEK_INVALID, MLPEEK_CORRUPT_DWARF) : SUCCESS;
}

struct mlpeek_error mlpeek_dwarf_survey(const char *path, const struct mlpeek_survey *survey,
                                        struct mlpeek_coverage *coverage)
{
    *coverage = (struct mlpeek_coverage){0};
    struct mlpeek_elf_file file;
    /* The names of C++ symbols can take as much room as the DWARF. */
    RETURN_IF_FAILED(mlpeek_elf_open(path, ELF_C_READ_MMAP, &file));
    struct mlpeek_dwarf dwarf;
    struct mlpeek_dwarf supplement = {0};
    struct mlpeek_error error =
        mlpeek_dwarf_open(path, survey->is_split ? MLPEEK_DWARF_SPLIT : MLPEEK_DWARF_OWN, &dwarf);
    if (error.code == MLPEEK_OK && survey->supplement)
        error = mlpeek_dwarf_open(survey->supplement, MLPEEK_DWARF_OWN, &supplement);
    if (error.code == MLPEEK_OK) {
        dwarf.supplement = &supplement;
        error = walk(&dwarf, &file, survey, coverage);
    } else if (error.code == MLPEEK_INVALID) {
        error.detail = MLPEEK_CORRUPT_DWARF;
    }
    mlpeek_dwarf_close(&supplement);
    mlpeek_dwarf_close(&dwarf);
    mlpeek_elf_close(&file);
    return error;
}
