/* An ELF file whose section headers all lie within it. */
#ifndef MLPEEK_DEBUGINFO_ELF_FILE_H
#define MLPEEK_DEBUGINFO_ELF_FILE_H

#include <gelf.h>
#include <mlpeek/doctor.h>

struct mlpeek_elf_file {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
};

/* `access` is ELF_C_READ or ELF_C_READ_MMAP. There is nothing to close on failure. */
struct mlpeek_error mlpeek_elf_open(const char *path, Elf_Cmd access, struct mlpeek_elf_file *file);
void mlpeek_elf_close(struct mlpeek_elf_file *file);

#endif
