/* The index of an ELF core: which bytes it holds, and which files the process had mapped. */
#include "internal.h"

#include <gelf.h>
#include <mlpeek/memory.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MALFORMED FAILURE(MLPEEK_INVALID, 0)

/* NT_FILE: a count and a page size; a start, end and page offset for each; then the paths. */
static struct mlpeek_error read_mappings(const char *note, size_t size, struct mlpeek_core *core)
{
    uint64_t head[2];
    uint64_t entry[3];
    if (size < sizeof head)
        return MALFORMED;
    memcpy(head, note, sizeof head);
    if (head[0] > (size - sizeof head) / sizeof entry)
        return MALFORMED;
    core->mappings = calloc(head[0] + 1, sizeof *core->mappings);
    if (!core->mappings)
        return OUT_OF_MEMORY;

    size_t path_at = sizeof head + head[0] * sizeof entry;
    for (size_t i = 0; i < head[0]; i++) {
        memcpy(entry, note + sizeof head + i * sizeof entry, sizeof entry);
        size_t length = strnlen(note + path_at, size - path_at);
        if (path_at + length == size || entry[1] < entry[0])
            return MALFORMED;
        char *path = strdup(note + path_at);
        if (!path)
            return OUT_OF_MEMORY;
        core->mappings[core->mapping_count++] =
            (struct mlpeek_core_mapping){entry[0], entry[1] - entry[0], entry[2] * head[1], path};
        path_at += length + 1;
    }
    return SUCCESS;
}

static struct mlpeek_error read_notes(Elf *elf, const GElf_Phdr *header, struct mlpeek_core *core)
{
    /* gcore writes the notes last, so a truncated core may have lost them. */
    Elf_Data *notes =
        elf_getdata_rawchunk(elf, (int64_t)header->p_offset, header->p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t next = 0;
    size_t name_at;
    size_t body_at;
    while (notes && (next = gelf_getnote(notes, next, &note, &name_at, &body_at)) > 0) {
        if (note.n_type == NT_FILE && !core->mappings)
            return read_mappings((const char *)notes->d_buf + body_at, note.n_descsz, core);
    }
    return SUCCESS;
}

static struct mlpeek_error read_index(Elf *elf, uint64_t file_size, struct mlpeek_core *core)
{
    GElf_Ehdr file;
    size_t count;
    if (!gelf_getehdr(elf, &file) || file.e_type != ET_CORE || gelf_getclass(elf) != ELFCLASS64 ||
        elf_getphdrnum(elf, &count) != 0)
        return MALFORMED;
    core->segments = calloc(count + 1, sizeof *core->segments);
    if (!core->segments)
        return OUT_OF_MEMORY;

    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, (int)i, &header))
            return MALFORMED;
        if (header.p_type == PT_NOTE)
            RETURN_IF_FAILED(read_notes(elf, &header, core));
        if (header.p_type != PT_LOAD)
            continue;
        uint64_t dumped = MIN(header.p_filesz, header.p_memsz);
        uint64_t left_in_file = file_size - MIN(header.p_offset, file_size);
        core->segments[core->segment_count++] = (struct mlpeek_core_segment){
            .address = header.p_vaddr,
            .size = header.p_memsz,
            .offset = header.p_offset,
            .dumped = dumped,
            .present = MIN(dumped, left_in_file),
            .writable = (header.p_flags & PF_W) != 0,
        };
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_core_init(int fd, struct mlpeek_core *core)
{
    *core = (struct mlpeek_core){0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return FAILURE(MLPEEK_SYSTEM, errno);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (!elf)
        return MALFORMED;
    struct mlpeek_error error = read_index(elf, (uint64_t)status.st_size, core);
    elf_end(elf);
    return error;
}

void mlpeek_core_deinit(struct mlpeek_core *core)
{
    for (size_t i = 0; i < core->mapping_count; i++)
        free(core->mappings[i].path);
    free(core->mappings);
    free(core->segments);
    *core = (struct mlpeek_core){0};
}
