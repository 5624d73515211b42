/* What the examples share: the status check, start-up and reading a value. */

#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <stdio.h>
#include <stdlib.h>

#include <dynet_c/api.h>

/* Every function returns a status, and a failure leaves a message for the calling thread. */
#define CHECK(call) check_status((call), __FILE__, __LINE__)

static inline void check_status(DYNET_C_STATUS status, const char *file, int line) {
  if (status == DYNET_C_OK) return;
  /* Results of unknown length take two calls: one for the size, one for the content. */
  size_t size = 0;
  dynetGetMessage(NULL, &size);
  char *message = malloc(size);
  if (message && dynetGetMessage(message, &size) == DYNET_C_OK) fprintf(stderr, "%s:%d: %s\n", file, line, message);
  free(message);
  exit(EXIT_FAILURE);
}

/* Ends the program unless a result is as it should be. */
static inline void expect(int holds, const char *claim) {
  if (holds) return;
  fprintf(stderr, "expected that %s\n", claim);
  exit(EXIT_FAILURE);
}

static inline int is_close(float a, float b) { return a - b < 1e-3f && b - a < 1e-3f; }

static inline void initialize(uint32_t seed) {
  dynetDynetParams_t *params;
  CHECK(dynetCreateDynetParams(&params));
  CHECK(dynetSetDynetParamsRandomSeed(params, seed));
  CHECK(dynetInitialize(params));
  CHECK(dynetDeleteDynetParams(params));
}

/* Adds a table of `count` vectors to a collection. */
static inline dynetLookupParameter_t *add_embeddings(dynetParameterCollection_t *pc, uint32_t count, uint32_t size) {
  dynetDim_t *dim;
  dynetLookupParameter_t *table;
  CHECK(dynetCreateDimWithDimensions(&size, 1, &dim));
  CHECK(dynetAddLookupParametersToParameterCollection(pc, count, dim, NULL, "embeddings", NULL, &table));
  CHECK(dynetDeleteDim(dim));
  return table;
}

/* Evaluates an expression of at most `capacity` elements. */
static inline void read_values(const dynetExpression_t *expression, float *values, size_t capacity) {
  const dynetTensor_t *tensor; /* Borrowed from the graph, so not deleted. */
  CHECK(dynetGetExpressionValue(expression, &tensor));
  CHECK(dynetEvaluateTensorAsArray(tensor, values, &capacity));
}

static inline float read_scalar(const dynetExpression_t *expression) {
  float value;
  read_values(expression, &value, 1);
  return value;
}

/* Sums expressions and deletes their handles. The nodes stay in the graph. */
static inline dynetExpression_t *sum_and_delete(dynetExpression_t **terms, size_t count) {
  dynetExpression_t *sum;
  CHECK(dynetApplySum((const dynetExpression_t *const *)terms, count, &sum));
  for (size_t i = 0; i < count; i++) CHECK(dynetDeleteExpression(terms[i]));
  return sum;
}

#endif
