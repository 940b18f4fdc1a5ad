/* The source files that line tables name, each reported once. */
#include "debuginfo/survey.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ROWS_DECODED 250000

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static bool is_new(struct mlpeek_sources *sources, const char *path)
{
    if (tfind(path, &sources->seen, by_text))
        return false;
    char *copy = strdup(path);
    if (copy && !tsearch(copy, &sources->seen, by_text))
        free(copy);
    return true;
}

/* The decoded line table, or NULL if it can hold no checksum or would take too long. */
static Dwarf_Line_Context table_with_checksums(struct mlpeek_sources *sources,
                                               struct mlpeek_dwarf *dwarf, Dwarf_Die root,
                                               const struct mlpeek_unit *unit)
{
    bool is_gcc = unit->producer && strncmp(unit->producer, "GNU ", 4) == 0;
    if (unit->version < 5 || is_gcc || sources->rows_decoded > MAX_ROWS_DECODED)
        return NULL;
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context table;
    Dwarf_Line *rows;
    Dwarf_Signed row_count;
    if (!DWARF_CALL(dwarf, dwarf_srclines_b, root, &version, &table_count, &table))
        return NULL;
    if (DWARF_CALL(dwarf, dwarf_srclines_from_linecontext, table, &rows, &row_count))
        sources->rows_decoded += row_count;
    if (version >= 5)
        return table;
    dwarf_srclines_dealloc_b(table);
    return NULL;
}

static const uint8_t *checksum_of(struct mlpeek_dwarf *dwarf, Dwarf_Line_Context table,
                                  Dwarf_Signed index)
{
    const char *name;
    Dwarf_Unsigned directory;
    Dwarf_Unsigned date;
    Dwarf_Unsigned size;
    Dwarf_Form_Data16 *md5 = NULL;
    DWARF_CALL(dwarf, dwarf_srclines_files_data_b, table, index, &name, &directory, &date, &size,
               &md5);
    return md5 ? md5->fd_data : NULL;
}

void mlpeek_sources_add_unit(struct mlpeek_sources *sources, struct mlpeek_dwarf *dwarf,
                             Dwarf_Die root, const struct mlpeek_unit *unit)
{
    char **paths;
    Dwarf_Signed count;
    if (!mlpeek_die_has(dwarf, root, DW_AT_stmt_list) ||
        !DWARF_CALL(dwarf, dwarf_srcfiles, root, &paths, &count))
        return;
    Dwarf_Line_Context table = table_with_checksums(sources, dwarf, root, unit);
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (is_new(sources, paths[i]))
            sources->found(paths[i], table ? checksum_of(dwarf, table, i) : NULL);
        dwarf_dealloc(dwarf->debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(dwarf->debug, (void *)paths, DW_DLA_LIST);
    if (table)
        dwarf_srclines_dealloc_b(table);
}

void mlpeek_sources_deinit(struct mlpeek_sources *sources)
{
    tdestroy(sources->seen, free);
}
