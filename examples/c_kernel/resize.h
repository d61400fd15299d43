/* The device under test: resizing NHWC images as TOSA 1.0 defines it. */
#ifndef RESIZE_H
#define RESIZE_H

#include <stdint.h>

/* Output position o samples the input at (o * d + offset) / n. */
typedef struct {
    int32_t in, out, n, d, offset, border;
} resize_axis;

typedef struct {
    int32_t batches, channels;
    resize_axis y, x;
    int bilinear;
} resize_job;

/* Whether the kernels may be given this axis. */
int resize_axis_is_legal(const resize_axis *axis);

void resize_f32(const resize_job *job, const float *in, float *out);

/* Bilinear results are scaled by y.n * x.n. */
void resize_i8(const resize_job *job, const int8_t *in, int32_t *out);

/* Divides that scale out. */
int8_t rescale_i8(int32_t sum, int32_t multiplier, int shift);

#endif
