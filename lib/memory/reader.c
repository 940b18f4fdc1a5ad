#include "internal.h"

#include <mlpeek/memory.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t read_process(pid_t pid, uint64_t address, size_t size, void *buffer)
{
    struct iovec local = {buffer, size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it points into another process. */
    struct iovec remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0);
}

static ssize_t read_extent(const struct mlpeek_reader *reader, uint64_t address, size_t size,
                           void *buffer)
{
    size_t low = 0;
    size_t high = reader->extent_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct mlpeek_extent *extent = &reader->extents[middle];
        uint64_t into = address - extent->address;
        if (address < extent->address)
            high = middle;
        else if (into >= extent->size)
            low = middle + 1;
        else
            return pread(extent->fd, buffer, MIN(size, extent->size - into),
                         (off_t)(extent->offset + into));
    }
    return -1;
}

struct mlpeek_error mlpeek_read(const struct mlpeek_reader *reader, uint64_t address, size_t size,
                                void *buffer)
{
    char *rest = buffer;
    while (size > 0) {
        ssize_t got = reader->pid > 0 ? read_process(reader->pid, address, size, rest)
                                      : read_extent(reader, address, size, rest);
        if (got <= 0)
            break;
        address += (size_t)got;
        rest += got;
        size -= (size_t)got;
    }
    /* The debugger can also read pages that the process itself may not. */
    bool done = size == 0;
    if (!done && reader->read)
        reader->read(reader->context, address, rest, size, &done);
    return done ? SUCCESS : FAILURE(MLPEEK_UNREADABLE, address);
}
