#include "debuginfo/elf_file.h"

#include "debuginfo/dwarf.h"
#include "internal.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define CUT_SHORT FAILURE(MLPEEK_INVALID, MLPEEK_CUT_SHORT)

static struct mlpeek_error check_headers(struct mlpeek_elf_file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return FAILURE(MLPEEK_SYSTEM, errno);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return FAILURE(MLPEEK_INVALID, MLPEEK_NOT_ELF);
    /* libelf says that there are no sections if their headers are cut off. */
    size_t count;
    if (elf_getshdrnum(file->elf, &count) != 0 || (file->header.e_shoff && !count))
        return CUT_SHORT;
    uint64_t size = (uint64_t)status.st_size;
    for (size_t i = 1; i < count; i++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(file->elf, i), &header))
            return CUT_SHORT;
        if (header.sh_type != SHT_NOBITS &&
            (header.sh_offset > size || header.sh_size > size - header.sh_offset))
            return CUT_SHORT;
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_elf_open(const char *path, Elf_Cmd access, struct mlpeek_elf_file *file)
{
    RETURN_IF_FAILED(mlpeek_open_regular(path, &file->fd));
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->fd, access, NULL);
    struct mlpeek_error error = check_headers(file);
    if (error.code != MLPEEK_OK)
        mlpeek_elf_close(file);
    return error;
}

void mlpeek_elf_close(struct mlpeek_elf_file *file)
{
    elf_end(file->elf);
    close(file->fd);
}

struct mlpeek_error mlpeek_file_crc(const char *path, uint32_t *crc)
{
    int fd;
    RETURN_IF_FAILED(mlpeek_open_regular(path, &fd));
    Bytef piece[1 << 16];
    ssize_t size;
    *crc = 0;
    while ((size = read(fd, piece, sizeof piece)) > 0)
        *crc = (uint32_t)crc32(*crc, piece, (uInt)size);
    struct mlpeek_error error = size < 0 ? FAILURE(MLPEEK_SYSTEM, errno) : SUCCESS;
    close(fd);
    return error;
}
