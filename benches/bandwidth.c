/* One core's rate of reading memory in order, in GB/s.   cc -O3 -march=native bandwidth.c -o bandwidth && ./bandwidth */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WORDS = 1 << 26, PASSES = 10 };

int main(void) {
  uint64_t *words = malloc(WORDS * sizeof *words);
  volatile uint64_t sink;
  double best = 0;
  if (!words) return fputs("out of memory\n", stderr), 1;
  for (size_t i = 0; i < WORDS; i++) words[i] = i;
  for (int pass = 0; pass < PASSES; pass++) {
    struct timespec start, end;
    uint64_t sum = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (size_t i = 0; i < WORDS; i++) sum += words[i];
    sink = sum;
    clock_gettime(CLOCK_MONOTONIC, &end);
    double rate = (double)WORDS * sizeof *words / ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec);
    if (rate > best) best = rate;
  }
  (void)sink;
  free(words);
  printf("%.1f\n", best);
}
