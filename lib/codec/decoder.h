/*
 * What the decoders share. A decoder unpacks 16 quants at a time into signed bytes and emits them
 * times their scale. Each product is exact or rounded once, as in ggml, so the results agree bit
 * for bit with or without fused multiply-add.
 */
#ifndef MLPEEK_CODEC_DECODER_H
#define MLPEEK_CODEC_DECODER_H

#include "codec/formats.h"
#include "simd.h"

/* The body that follows decodes one `block` into `out`. */
#define BLOCK_DECODER(name)                                                                     \
    INLINE void name##_block(const uint8_t *restrict block, const uint8_t *restrict grid,       \
                             float *restrict out);                                              \
    void VARIANT(mlpeek_decode_##name)(const uint8_t *restrict bytes, size_t blocks,            \
                                       const uint8_t *restrict grid, float *restrict values)    \
    {                                                                                           \
        for (size_t i = 0; i < blocks; i++)                                                     \
            name##_block(bytes + i * name##_block_bytes, grid, values + i * name##_block_size); \
    }                                                                                           \
    INLINE void name##_block(const uint8_t *restrict block,                                     \
                             __attribute__((unused)) const uint8_t *restrict grid,              \
                             float *restrict out)

INLINE floats half_at(const uint8_t *source)
{
    return splat_half(load_u16(source));
}

INLINE void emit(float *out, u8x16 quants, floats scale)
{
    UNROLLED_FOR (int i = 0; i < 16; i += LANES)
        store_floats(out + i, __builtin_convertvector(widen_bytes(quants, i), floats) * scale);
}

INLINE void emit_offset(float *out, u8x16 quants, floats scale, floats offset)
{
    UNROLLED_FOR (int i = 0; i < 16; i += LANES)
        store_floats(out + i,
                     __builtin_convertvector(widen_bytes(quants, i), floats) * scale + offset);
}

/*
 * Like emit(), for the scales of a block's parts. The barrier keeps them in memory, from where
 * broadcasting one is free; from a register it would take a turn in the busy shuffle unit.
 */
INLINE void emit_scales(float (*out)[16], u8x16 quants, floats scale)
{
    emit(*out, quants, scale);
    __asm__("" : "+m"(*out));
}

/* `width` bits of each byte, from bit `first` up. */
INLINE u8x16 bit_field(u8x16 bytes, int first, int width)
{
    return (u8x16)((u16x8)bytes >> first) & (uint8_t)((1 << width) - 1);
}

/* The same bits, moved to bit `to` and up. */
INLINE u8x16 moved_bit_field(u8x16 bytes, int first, int width, int to)
{
    u16x8 moved = first > to ? (u16x8)bytes >> (first - to) : (u16x8)bytes << (to - first);
    return (u8x16)moved & (uint8_t)(((1 << width) - 1) << to);
}

/*
 * One 16-element part of 256 two-bit fields, moved to bit `to`. Each 32 bytes hold 128 fields:
 * the first 32 in their lowest bits, the next 32 above those, and so on.
 */
INLINE u8x16 two_bit_field(const uint8_t *fields, int part, int to)
{
    return moved_bit_field(load_bytes(fields + part / 8 * 32 + part % 2 * 16), part % 8 / 2 * 2, 2,
                           to);
}

/* The 16 nibbles of 8 bytes, each low one before its high one. */
INLINE u8x16 nibbles_in_order(uint64_t packed)
{
    u8x16 bytes = (u8x16)(u64x2){packed, 0};
    return __builtin_shufflevector(bytes & 15, bit_field(bytes, 4, 4), 0, 16, 1, 17, 2, 18, 3, 19,
                                   4, 20, 5, 21, 6, 22, 7, 23);
}

#endif
