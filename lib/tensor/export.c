/* A tensor's values, in order, into memory or a file. */
#include "internal.h"
#include "memory/job.h"
#include "tensor/walk.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Writing into reserved room takes a third less time. Reserving all of it could fill the disk. */
#define RESERVED_BYTES (INT64_C(64) << 20)

static int64_t bytes_of(const struct mlpeek_tensor *tensor, int64_t count)
{
    return count * (int64_t)mlpeek_value_bytes(tensor->format->value_type);
}

struct copy {
    const struct mlpeek_tensor *tensor;
    char *values;
};

static struct mlpeek_error copy_chunk(void *state, const struct chunk *chunk, bool *stop)
{
    const struct copy *copy = state;
    *stop = false;
    memcpy(copy->values + bytes_of(copy->tensor, chunk->position), chunk->values,
           (size_t)bytes_of(copy->tensor, chunk->count));
    return SUCCESS;
}

struct mlpeek_error mlpeek_tensor_load(const struct mlpeek_tensor *tensor,
                                       const struct mlpeek_reader *reader, void *values)
{
    struct copy copy = {tensor, values};
    return mlpeek_walk_in_order(tensor, reader, 0, copy_chunk, &copy);
}

struct output {
    struct walk walk;
    int fd;
    int64_t start; /* in the file */
    int64_t size;
};

/* The chunk in which a stretch begins reserves it. If that fails, a write will say why. */
static void reserve(const struct output *output, int64_t offset, int64_t size)
{
    int64_t stretch = divide_up(offset, RESERVED_BYTES) * RESERVED_BYTES;
    if (stretch < offset + size && output->walk.chunks > 1)
        fallocate(output->fd, FALLOC_FL_KEEP_SIZE, output->start + stretch,
                  MIN(output->size - stretch, RESERVED_BYTES));
}

static struct mlpeek_error write_chunk(void *state, const struct mlpeek_reader *reader,
                                       int64_t task, void *scratch, void *result)
{
    (void)result;
    const struct output *output = state;
    struct chunk chunk;
    RETURN_IF_FAILED(mlpeek_walk_load(&output->walk, reader, task, scratch, &chunk));
    int64_t offset = bytes_of(output->walk.whole.tensor, chunk.position);
    int64_t size = bytes_of(output->walk.whole.tensor, chunk.count);
    reserve(output, offset, size);
    for (int64_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(pwrite(output->fd, (const char *)chunk.values + done,
                                      (size_t)(size - done), output->start + offset + done));
        if (written < 0)
            return FAILURE(MLPEEK_SYSTEM, errno);
        done += written;
    }
    return SUCCESS;
}

struct mlpeek_error mlpeek_tensor_write(const struct mlpeek_tensor *tensor,
                                        const struct mlpeek_reader *reader, int fd)
{
    struct output output = {.fd = fd, .start = lseek(fd, 0, SEEK_CUR)};
    if (output.start < 0)
        return FAILURE(MLPEEK_SYSTEM, errno);
    RETURN_IF_FAILED(mlpeek_walk_init(tensor, WALK_IN_ORDER, &output.walk));
    output.size = bytes_of(tensor, output.walk.elements);
    const struct job job = {
        .tasks = output.walk.chunks,
        .scratch_bytes = output.walk.scratch_bytes,
        .state = &output,
        .run = write_chunk,
    };
    RETURN_IF_FAILED(mlpeek_job_run(&job, reader));
    return lseek(fd, output.size, SEEK_CUR) < 0 ? FAILURE(MLPEEK_SYSTEM, errno) : SUCCESS;
}
