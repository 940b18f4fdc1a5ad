#include "oracle.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <math.h>
#include <unistd.h>

/* Exported, but missing from ggml's table of types. */
void dequantize_row_q8_K(const void *blocks, float *values, int64_t count);

/* The grids are static, so only the library's full symbol table has them. */
static const void *find_local_symbol(const char *name)
{
    Dl_info library;
    REQUIRE(dladdr(ggml_get_type_traits(GGML_TYPE_F32), &library));
    int fd = open(library.dli_fname, O_RDONLY);
    REQUIRE(fd >= 0);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const char *found = NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (gelf_getshdr(section, &header)->sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            if (strcmp(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
                found = (const char *)library.dli_fbase + symbol.st_value;
        }
    }
    elf_end(elf);
    close(fd);
    REQUIRE(found);
    return found;
}

struct oracle oracle_for(enum ggml_type type)
{
    const struct ggml_type_traits *traits = ggml_get_type_traits(type);
    struct oracle oracle = {
        .format =
            mlpeek_format_find(traits->type_name, traits->blck_size, (int64_t)traits->type_size),
        .to_float = type == GGML_TYPE_Q8_K ? dequantize_row_q8_K : traits->to_float,
    };
    if (oracle.format && oracle.format->grid_bytes) {
        const char *name = type == GGML_TYPE_IQ1_M ? "iq1_s" : traits->type_name;
        char symbol[32];
        snprintf(symbol, sizeof symbol, "%.3s%s_grid", name, name + 4);
        oracle.grid = find_local_symbol(symbol);
    }
    return oracle;
}

bool same_floats(const float *left, const float *right, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool same = left[i] == right[i] && signbit(left[i]) == signbit(right[i]);
        if (!same && !(isnan(left[i]) && isnan(right[i])))
            return false;
    }
    return true;
}
