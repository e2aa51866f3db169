/* Classifies each sample twice, with the core and in plain C, and prints the answers and the cycles. */
#include "shiftpair_core.h"

typedef struct { int32_t start, length, base, gain, shift; } ramp;
typedef struct {
    int inputs, units;
    const int16_t *weights;
    const int32_t *biases;
    int shift, first, last; /* of its table of activations, which the last layer lacks */
    const uint8_t *table;
} layer;

#include "model.h"

#define PRINT(word) (*(volatile uint32_t *)0x10000000 = (uint32_t)(word))

static uint32_t read_word(void *base, uint32_t offset) { return ((volatile uint32_t *)base)[offset / 4]; }
static void write_word(void *base, uint32_t offset, uint32_t word) { ((volatile uint32_t *)base)[offset / 4] = word; }
static const shiftpair_core_device core = {read_word, write_word, (void *)0x80000000};

static uint32_t cycles(void)
{
    uint32_t now;
    __asm__ volatile("rdcycle %0" : "=r"(now) : : "memory");
    return now;
}

static int32_t held(int32_t value, int32_t most) { return value < 0 ? 0 : value > most ? most : value; }

/* The same integer model. Like the core, it spends no time on an input of 0. */
static int classify_in_c(const shiftpair_core_code *sample)
{
    int32_t values[WIDEST], sums[WIDEST];
    int best = 0;
    for (int n = 0; n < SHIFTPAIR_CORE_INPUTS; n++)
        values[n] = ramps[n].base + (held(sample[n] - ramps[n].start, ramps[n].length) * ramps[n].gain >> ramps[n].shift);
    for (const layer *own = layers; own < layers + LAYERS; own++) {
        for (int unit = 0; unit < own->units; unit++) sums[unit] = own->biases[unit];
        for (int n = 0; n < own->inputs; n++)
            if (values[n])
#pragma GCC unroll 8
                for (int unit = 0; unit < own->units; unit++) sums[unit] += values[n] * own->weights[n * own->units + unit];
        for (int unit = 0; own->table && unit < own->units; unit++)
            values[unit] = own->table[held((sums[unit] >> own->shift) - own->first, own->last)];
    }
    for (int unit = 1; unit < layers[LAYERS - 1].units; unit++)
        if (sums[unit] > sums[best]) best = unit;
    return best;
}

__attribute__((section(".text.start"))) void start(void)
{
    PRINT(shiftpair_core_load(&core, image, sizeof image));
    for (int n = 0; n < SAMPLES; n++) {
        uint8_t result[SHIFTPAIR_CORE_RESULT_BYTES];
        uint32_t first = cycles(), second, third;
        int in_c;
        if (shiftpair_core_send(&core, samples[n]) || shiftpair_core_receive(&core, result)) break;
        second = cycles();
        in_c = classify_in_c(samples[n]);
        third = cycles();
        PRINT(shiftpair_core_read_class(result, 0));
        PRINT(shiftpair_core_read_margin(result, 0));
        PRINT(in_c);
        PRINT(second - first);
        PRINT(third - second);
    }
    __builtin_trap();
}
