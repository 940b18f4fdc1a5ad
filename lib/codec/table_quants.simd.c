/* Formats whose 4-bit quants index 16 unevenly spaced levels. */
#include "codec/decoder.h"

static const i8x16 iq4_levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                 1,    13,   25,  38,  53,  69,  89,  113};

/* Twice the E2M1 values, so the scales below are halved. ggml reads -0 as 0. */
static const i8x16 fp4_levels = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/* The low nibbles of 16 bytes, then the high ones. */
INLINE void emit_levels(float *out, i8x16 levels, const uint8_t *nibbles, floats scale)
{
    UNROLLED_FOR (int half = 0; half < 2; half++)
        emit(out + 16 * half, lookup((u8x16)levels, bit_field(load_bytes(nibbles), 4 * half, 4)),
             scale);
}

BLOCK_DECODER(iq4_nl)
{
    emit_levels(out, iq4_levels, block + 2, half_at(block));
}

/* Layout: the scale, the high 2 and the low 4 bits of 8 small scales, the quants. */
BLOCK_DECODER(iq4_xs)
{
    const u16x8 to_top = {1 << 14, 1 << 12, 1 << 10, 1 << 8, 1 << 6, 1 << 4, 1 << 2, 1};
    u8x16 high = (u8x16)(load_u16(block + 2) * to_top >> 14 << 4);
    high =
        __builtin_shufflevector(high, high, 0, 2, 4, 6, 8, 10, 12, 14, 0, 2, 4, 6, 8, 10, 12, 14);
    float scales[16];
    emit_scales(&scales, (nibbles_in_order(load_u32(block + 4)) | high) - 32, half_at(block));
    UNROLLED_FOR (int part = 0; part < 8; part++)
        emit_levels(out + 32 * part, iq4_levels, block + 8 + 16 * part, splat(scales[part]));
}

/* The scale is 2^(exponent - 128). ggml has no NaN exponent, and the two lowest are subnormal. */
BLOCK_DECODER(mxfp4)
{
    uint32_t exponent = block[0];
    uint32_t bits = exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23;
    emit_levels(out, fp4_levels, block + 1, (floats)(bits + (uints){0}));
}

/* Four unsigned E4M3 scales, one for each 8 bytes of quants. ggml reads the NaN scale as 0. */
BLOCK_DECODER(nvfp4)
{
    ints bits = widen_bytes((u8x16)(u32x4){load_u32(block)}, 0);
    ints magnitude = bits & 0x7f & (bits != 0x7f);
    floats scales = blend(magnitude < 8, __builtin_convertvector(magnitude, floats) * 0x1p-10F,
                          (floats)((magnitude << 20) + (119 << 23)));
    UNROLLED_FOR (int part = 0; part < 4; part++) {
        uint64_t nibbles = load_u64(block + 4 + 8 * part);
        emit(out + 16 * part, lookup((u8x16)fp4_levels, (u8x16)(u64x2){nibbles, nibbles >> 4} & 15),
             splat(scales[part]));
    }
}
