/* Runs every exported case and judges it on the spot, as a board would. Then it saves the result,
 * so that `opverif check` can diagnose. Only `save` and the printing need an operating system. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "opverif_cases.h"
#include "resize.h"

/* Room for as many elements as the largest output has bytes. */
static union {
    float f32[OPVERIF_LARGEST_OUTPUT_BYTES];
    int32_t i32[OPVERIF_LARGEST_OUTPUT_BYTES];
} wide;
static int8_t narrow[OPVERIF_LARGEST_OUTPUT_BYTES];

static int32_t number(const opverif_case *test, const char *name, int index)
{
    return (int32_t)opverif_find(test, name)->integers[index];
}

static resize_axis axis_of(const opverif_case *test, int axis)
{
    resize_axis a;
    a.in = number(test, "input_0.shape", 1 + axis);
    a.out = number(test, "output_0.shape", 1 + axis);
    a.n = number(test, "tosa.scale", 2 * axis);
    a.d = number(test, "tosa.scale", 2 * axis + 1);
    a.offset = number(test, "tosa.offset", axis);
    a.border = number(test, "tosa.border", axis);
    return a;
}

/* The device's output, or NULL if it refuses the case. */
static const void *run(const opverif_case *test)
{
    const opverif_tensor *in = &test->operands[0], *out = &test->outputs[0];
    const int32_t mode = number(test, "tosa.mode", 0);
    const int rescales = opverif_find(test, "tosa.shift") != NULL;
    resize_job job;

    if (in->rank != 4 || out->rank != 4 || (mode != 1 && mode != 2)) return NULL;
    if (in->shape[0] != out->shape[0] || in->shape[3] != out->shape[3]) return NULL;
    job.batches = (int32_t)in->shape[0];
    job.channels = (int32_t)in->shape[3];
    job.y = axis_of(test, 0);
    job.x = axis_of(test, 1);
    job.bilinear = mode == 2;
    if (!resize_axis_is_legal(&job.y) || !resize_axis_is_legal(&job.x)) return NULL;
    if (job.y.n > 256 * job.y.d || job.x.n > 256 * job.x.d) return NULL; /* Past level 8K. */

    if (in->type == OPVERIF_F32) {
        static float image[OPVERIF_LARGEST_OPERAND_BYTES];
        resize_f32(&job, memcpy(image, in->data, in->count * sizeof(float)), wide.f32);
        return wide.f32;
    }
    if (out->type != (job.bilinear && !rescales ? OPVERIF_I32 : OPVERIF_I8)) return NULL;
    resize_i8(&job, in->data, wide.i32);
    if (out->type == OPVERIF_I32) return wide.i32;
    const int32_t multiplier = rescales ? number(test, "tosa.multiplier", 0) : 1;
    const int shift = rescales ? number(test, "tosa.shift", 0) : 0;
    for (size_t i = 0; i < out->count; i++) narrow[i] = rescale_i8(wide.i32[i], multiplier, shift);
    return narrow;
}

static void save(const char *results, const opverif_case *test, opverif_output output)
{
    const size_t size = opverif_element_bytes(test->outputs[0].type);
    char path[4096];
    FILE *file;

    snprintf(path, sizeof path, "%s/%s", results, test->id);
    mkdir(path, 0777);
    snprintf(path, sizeof path, "%s/%s/%s", results, test->id,
             output.data ? "output_0.bin" : "refused.txt");
    file = fopen(path, "wb");
    if (!file || (output.data && fwrite(output.data, size, output.count, file) != output.count)
        || fclose(file)) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    int failed = 0;

    for (int i = 0; i < OPVERIF_CASE_COUNT; i++) {
        const opverif_case *test = opverif_cases[i];
        const opverif_output output = {run(test), test->outputs[0].count};
        const opverif_verdict verdict =
            output.data ? opverif_check(test, &output) : opverif_check_refusal(test);
        failed += verdict.status == OPVERIF_FAIL;
        if (argc > 1) save(argv[1], test, output);
    }
    printf("on the device: %d of %d cases fail\n", failed, OPVERIF_CASE_COUNT);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
