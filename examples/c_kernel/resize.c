#include "resize.h"

/* Two neighbours on an axis. The upper one weighs part / whole. */
typedef struct {
    int32_t lower, upper, part, whole;
} taps;

/* The four elements around one output, and the taps that weigh them. */
typedef struct {
    int32_t top_left, top_right, bottom_left, bottom_right;
    taps y, x;
} window;

int resize_axis_is_legal(const resize_axis *a)
{
    return a->in < 16384 && a->out < 16384
        && 0 < a->n && a->n <= 2048 && 0 < a->d && a->d < 16 * a->n
        && -a->n <= a->offset && a->offset < 16 * a->n
        && -16 * a->n <= a->border && a->border < a->n
        && (a->in - 1) * a->n - a->offset + a->border == (a->out - 1) * a->d;
}

static int32_t clamped(int32_t value, int32_t lowest, int32_t highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

static taps locate(const resize_axis *axis, int32_t position, int bilinear)
{
    const int32_t scaled = position * axis->d + axis->offset;
    int32_t index = scaled / axis->n;
    taps t;

#ifndef PLANTED_BUG
    if (scaled % axis->n < 0) index--; /* C divides towards zero. */
#endif
    t.part = scaled - index * axis->n;
    t.whole = axis->n;
    t.lower = clamped(index, 0, axis->in - 1);
    t.upper = clamped(index + 1, 0, axis->in - 1);
    if (!bilinear && 2 * t.part >= t.whole) t.lower = t.upper;
    return t;
}

static window window_of(const resize_job *job, int32_t element)
{
    const int32_t channel = element % job->channels, pixel = element / job->channels;
    const int32_t row = pixel / job->x.out, image = row / job->y.out * job->y.in;
    window w;

    w.y = locate(&job->y, row % job->y.out, job->bilinear);
    w.x = locate(&job->x, pixel % job->x.out, job->bilinear);
    w.top_left = ((image + w.y.lower) * job->x.in + w.x.lower) * job->channels + channel;
    w.top_right = w.top_left + (w.x.upper - w.x.lower) * job->channels;
    w.bottom_left = w.top_left + (w.y.upper - w.y.lower) * job->x.in * job->channels;
    w.bottom_right = w.bottom_left + w.top_right - w.top_left;
    return w;
}

static int32_t output_count(const resize_job *job)
{
    return job->batches * job->y.out * job->x.out * job->channels;
}

static float blend_f32(float lower, float upper, taps t)
{
    const float fraction = (float)t.part / (float)t.whole;
    return lower * (1 - fraction) + upper * fraction;
}

static int32_t blend_i32(int32_t lower, int32_t upper, taps t)
{
    return lower * (t.whole - t.part) + upper * t.part;
}

void resize_f32(const resize_job *job, const float *in, float *out)
{
    for (int32_t i = 0; i < output_count(job); i++) {
        const window w = window_of(job, i);
        const float top = blend_f32(in[w.top_left], in[w.top_right], w.x);
        const float bottom = blend_f32(in[w.bottom_left], in[w.bottom_right], w.x);
        out[i] = job->bilinear ? blend_f32(top, bottom, w.y) : in[w.top_left];
    }
}

void resize_i8(const resize_job *job, const int8_t *in, int32_t *out)
{
    for (int32_t i = 0; i < output_count(job); i++) {
        const window w = window_of(job, i);
        const int32_t top = blend_i32(in[w.top_left], in[w.top_right], w.x);
        const int32_t bottom = blend_i32(in[w.bottom_left], in[w.bottom_right], w.x);
        out[i] = job->bilinear ? blend_i32(top, bottom, w.y) : in[w.top_left];
    }
}

int8_t rescale_i8(int32_t sum, int32_t multiplier, int shift)
{
    const int64_t scaled = ((int64_t)sum * multiplier + ((int64_t)1 << shift >> 1)) >> shift;
    return (int8_t)clamped((int32_t)scaled, INT8_MIN, INT8_MAX);
}
