#include "internal.h"

#include <mlpeek/picture.h>
#include <png.h>
#include <stdio.h>
#include <unistd.h>

struct mlpeek_error mlpeek_image_write_png(const struct mlpeek_image *image, int fd)
{
    int own_fd = dup(fd);
    FILE *file = own_fd < 0 ? NULL : fdopen(own_fd, "wb");
    if (!file) {
        struct mlpeek_error error = FAILURE(MLPEEK_SYSTEM, errno);
        if (own_fd >= 0)
            close(own_fd);
        return error;
    }
    png_image png = {
        .version = PNG_IMAGE_VERSION,
        .width = image->width,
        .height = image->height,
        .format = PNG_FORMAT_RGB_COLORMAP,
        .colormap_entries = image->colours,
    };
    struct mlpeek_error error = SUCCESS;
    if (!png_image_write_to_stdio(&png, file, 0, image->pixels, 0, image->palette))
        error = ferror(file) ? FAILURE(MLPEEK_SYSTEM, errno) : FAILURE(MLPEEK_INVALID, 0);
    if (fclose(file) != 0 && error.code == MLPEEK_OK)
        error = FAILURE(MLPEEK_SYSTEM, errno);
    return error;
}
