/* What an ELF file's sections say about its debug information and its libraries. */
#include "debuginfo/elf_file.h"
#include "internal.h"

#include <endian.h>
#include <string.h>

/* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks. */
#define COMPRESSED_WITH_ZSTD 2

struct section {
    Elf *elf;
    Elf_Scn *handle;
    GElf_Shdr header;
};

static struct mlpeek_bytes contents_of(const struct section *section)
{
    if (section->header.sh_flags & SHF_COMPRESSED)
        elf_compress(section->handle, 0, 0);
    Elf_Data *data = elf_getdata(section->handle, NULL);
    return data && data->d_buf ? (struct mlpeek_bytes){data->d_buf, data->d_size}
                               : (struct mlpeek_bytes){0};
}

/* Takes a string off the front, or gives NULL if it has no end. */
static const char *take_string(struct mlpeek_bytes *bytes)
{
    const uint8_t *start = bytes->data;
    const uint8_t *end = bytes->size ? memchr(start, 0, bytes->size) : NULL;
    if (!end)
        return NULL;
    *bytes = (struct mlpeek_bytes){end + 1, bytes->size - (size_t)(end + 1 - start)};
    return (const char *)start;
}

/* A name, padding to a multiple of four, and a checksum in the file's byte order. */
static void read_debug_link(const struct section *section, bool is_big_endian,
                            struct mlpeek_elf *facts)
{
    struct mlpeek_bytes rest = contents_of(section);
    const char *name = take_string(&rest);
    uint32_t crc;
    size_t padding = name ? 3 - strlen(name) % 4 : 0;
    if (!name || rest.size < padding + sizeof crc)
        return;
    memcpy(&crc, rest.data + padding, sizeof crc);
    facts->debug_link = name;
    facts->debug_link_crc = is_big_endian ? be32toh(crc) : le32toh(crc);
}

/* A version, whether this is itself a supplement, a name, and a checksum after its ULEB128 size. */
static void read_debug_sup(const struct section *section, struct mlpeek_elf *facts)
{
    struct mlpeek_bytes rest = contents_of(section);
    if (rest.size < 3)
        return;
    bool is_supplement = rest.data[2];
    rest = (struct mlpeek_bytes){rest.data + 3, rest.size - 3};
    const char *name = take_string(&rest);
    if (!name || !rest.size || rest.data[0] >= MIN(rest.size, 0x80))
        return;
    facts->has_debug_sup = true;
    facts->supplement = is_supplement ? NULL : name;
    facts->supplement_id = (struct mlpeek_bytes){rest.data + 1, rest.data[0]};
}

static void read_build_id(const struct section *section, struct mlpeek_elf *facts)
{
    Elf_Data *notes = elf_getdata(section->handle, NULL);
    GElf_Nhdr note;
    size_t next = 0;
    size_t name_at;
    size_t body_at;
    while (notes && (next = gelf_getnote(notes, next, &note, &name_at, &body_at)) > 0) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            facts->build_id = (struct mlpeek_bytes){bytes + body_at, note.n_descsz};
    }
}

static void read_dynamic(const struct section *section, void (*needs)(const char *soname),
                         struct mlpeek_elf *facts)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        const char *text = elf_strptr(section->elf, section->header.sh_link, entry.d_un.d_val);
        if (entry.d_tag == DT_NEEDED && text)
            needs(text);
        else if (entry.d_tag == DT_SONAME)
            facts->soname = text;
        else if (entry.d_tag == DT_RPATH)
            facts->rpath = text;
        else if (entry.d_tag == DT_RUNPATH)
            facts->runpath = text;
    }
}

static bool has_file_symbols(const struct section *section)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE && symbol.st_name)
            return true;
    }
    return false;
}

static void read_named(const struct section *section, const char *name, bool is_big_endian,
                       struct mlpeek_elf *facts)
{
    if (strcmp(name, ".debug_info") == 0 || strcmp(name, ".zdebug_info") == 0) {
        facts->has_dwarf = true;
    } else if (strcmp(name, ".gnu_debuglink") == 0) {
        read_debug_link(section, is_big_endian, facts);
    } else if (strcmp(name, ".debug_sup") == 0) {
        read_debug_sup(section, facts);
    } else if (strcmp(name, ".gnu_debugaltlink") == 0) {
        facts->supplement_id = contents_of(section);
        facts->supplement = take_string(&facts->supplement_id);
    }
}

/* libelf would read the whole section to give its compression header. */
static bool is_zstd(const struct section *section)
{
    if (!(section->header.sh_flags & SHF_COMPRESSED))
        return false;
    Elf_Data *type = elf_getdata_rawchunk(section->elf, (int64_t)section->header.sh_offset,
                                          sizeof(Elf32_Word), ELF_T_WORD);
    return type && *(const Elf32_Word *)type->d_buf == COMPRESSED_WITH_ZSTD;
}

struct mlpeek_error mlpeek_elf_describe(const char *path, void (*needs)(const char *soname),
                                        void (*found)(const struct mlpeek_elf *elf))
{
    struct mlpeek_elf_file file;
    /* A mapping would fault if a linker rewrote the file meanwhile. */
    RETURN_IF_FAILED(mlpeek_elf_open(path, ELF_C_READ, &file));
    struct mlpeek_elf facts = {.type = file.header.e_type, .machine = file.header.e_machine};
    size_t names = 0;
    elf_getshdrstrndx(file.elf, &names);

    struct section section = {.elf = file.elf};
    while ((section.handle = elf_nextscn(file.elf, section.handle))) {
        if (!gelf_getshdr(section.handle, &section.header) || !section.header.sh_size)
            continue;
        const char *name = elf_strptr(file.elf, names, section.header.sh_name);
        facts.has_zstd |= is_zstd(&section);
        if (section.header.sh_type == SHT_NOTE) {
            read_build_id(&section, &facts);
        } else if (section.header.sh_type == SHT_DYNAMIC) {
            read_dynamic(&section, needs, &facts);
        } else if (section.header.sh_type == SHT_SYMTAB) {
            facts.has_symbols = true;
            facts.has_file_symbols = has_file_symbols(&section);
        } else if (section.header.sh_type != SHT_NOBITS && name) {
            read_named(&section, name, file.header.e_ident[EI_DATA] == ELFDATA2MSB, &facts);
        }
    }
    found(&facts);
    mlpeek_elf_close(&file);
    return SUCCESS;
}
