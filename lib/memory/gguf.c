/* The index of a GGUF file, to check that a file is the one that a dead process had mapped. */
#include "internal.h"

#include <mlpeek/memory.h>
#include <stdio.h>
#include <string.h>

enum { GGUF_UINT32 = 4, GGUF_STRING = 8, GGUF_ARRAY = 9 };
static const uint8_t value_bytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

/* After the first failure, every read gives zeros. */
struct input {
    FILE *file;
    bool failed;
};

static uint64_t take_number(struct input *input, size_t bytes)
{
    uint64_t number = 0;
    input->failed = input->failed || fread(&number, bytes, 1, input->file) != 1;
    return input->failed ? 0 : number;
}

static void skip(struct input *input, uint64_t count, uint64_t bytes_each)
{
    input->failed = input->failed || count > UINT32_MAX ||
                    fseeko(input->file, (off_t)(count * bytes_each), SEEK_CUR) != 0;
}

/* A string that does not fit comes back empty. */
static void take_string(struct input *input, char text[256])
{
    uint64_t length = take_number(input, 8);
    text[length < 256 ? length : 0] = '\0';
    if (length >= 256)
        skip(input, length, 1);
    else
        input->failed = input->failed || fread(text, 1, length, input->file) != length;
}

static void skip_value(struct input *input, uint64_t type)
{
    uint64_t count = 1;
    if (type == GGUF_ARRAY) {
        type = take_number(input, 4);
        count = take_number(input, 8);
    }
    char unused[256];
    if (type == GGUF_STRING) {
        for (uint64_t i = 0; i < count && !input->failed; i++)
            take_string(input, unused);
    } else if (type < COUNT_OF(value_bytes) && value_bytes[type]) {
        skip(input, count, value_bytes[type]);
    } else {
        input->failed = true;
    }
}

/* Returns the data's alignment, the only setting that matters here. */
static uint64_t take_settings(struct input *input, uint64_t count)
{
    uint64_t alignment = 32;
    for (uint64_t i = 0; i < count && !input->failed; i++) {
        char key[256] = {0};
        take_string(input, key);
        uint64_t type = take_number(input, 4);
        if (type == GGUF_UINT32 && strcmp(key, "general.alignment") == 0)
            alignment = take_number(input, 4);
        else
            skip_value(input, type);
    }
    return alignment;
}

static void take_entry(struct input *input, struct mlpeek_gguf_entry *entry)
{
    take_string(input, entry->name);
    uint64_t rank = take_number(input, 4);
    input->failed |= rank > COUNT_OF(entry->shape);
    for (size_t axis = 0; axis < COUNT_OF(entry->shape); axis++)
        entry->shape[axis] = axis < rank ? (int64_t)take_number(input, 8) : 1;
    entry->type = (int32_t)take_number(input, 4);
    entry->offset = take_number(input, 8);
}

struct mlpeek_error mlpeek_gguf_index(const char *path,
                                      void (*found)(const struct mlpeek_gguf_entry *entry),
                                      uint64_t *data_start)
{
    struct input input = {fopen(path, "rbe"), false};
    if (!input.file)
        return FAILURE(MLPEEK_SYSTEM, errno);
    uint64_t magic = take_number(&input, 4);
    uint64_t version = take_number(&input, 4);
    input.failed |= memcmp(&magic, "GGUF", 4) != 0 || version < 2 || version > 3;
    uint64_t entries = take_number(&input, 8);
    int64_t alignment = (int64_t)take_settings(&input, take_number(&input, 8));
    for (uint64_t i = 0; i < entries && !input.failed; i++) {
        struct mlpeek_gguf_entry entry = {0};
        take_entry(&input, &entry);
        if (!input.failed)
            found(&entry);
    }
    input.failed |= alignment == 0;
    if (!input.failed)
        *data_start = (uint64_t)(divide_up(ftello(input.file), alignment) * alignment);
    fclose(input.file);
    return input.failed ? FAILURE(MLPEEK_INVALID, 0) : SUCCESS;
}
