/* Finds the moves that lead a recurrent network to a given state, by depth-first search. A checkpoint before each
 * move and a revert after it keep one path in the graph at a time, and nothing on that path is computed twice.
 *
 *   cc checkpoint.c $(pkg-config --cflags --libs dynet_c) -o checkpoint && ./checkpoint
 */

#include <string.h>

#include "common.h"

enum { SIZE = 16, MOVE_COUNT = 3, DEPTH = 5 };

static const uint32_t SECRET[DEPTH] = {2, 0, 1, 1, 2};

typedef struct {
  dynetComputationGraph_t *graph;
  dynetLookupParameter_t *moves;
  dynetExpression_t *weights, *goal;
  uint32_t path[DEPTH], best_path[DEPTH];
  float best_distance;
  int paths_tried;
} Search;

/* tanh(move + weights * state) */
static dynetExpression_t *advance(Search *search, const dynetExpression_t *state, uint32_t move) {
  dynetExpression_t *input, *sum, *next;
  CHECK(dynetApplyConstLookupOne(search->graph, search->moves, move, &input));
  const dynetExpression_t *terms[] = {input, search->weights, state};
  CHECK(dynetApplyAffineTransform(terms, 3, &sum));
  CHECK(dynetApplyTanh(sum, &next));
  CHECK(dynetDeleteExpression(sum));
  CHECK(dynetDeleteExpression(input));
  return next;
}

static void score_path(Search *search, const dynetExpression_t *state) {
  dynetExpression_t *gap;
  CHECK(dynetApplySquaredDistance(state, search->goal, &gap));
  float distance = read_scalar(gap);
  CHECK(dynetDeleteExpression(gap));
  if (search->paths_tried++ == 0 || distance < search->best_distance) {
    search->best_distance = distance;
    memcpy(search->best_path, search->path, sizeof search->path);
  }
}

static void explore(Search *search, const dynetExpression_t *state, int depth) {
  if (depth == DEPTH) {
    score_path(search, state);
    return;
  }
  for (uint32_t move = 0; move < MOVE_COUNT; move++) {
    CHECK(dynetSetComputationGraphCheckpoint(search->graph));
    dynetExpression_t *next = advance(search, state, move);
    search->path[depth] = move;
    explore(search, next, depth + 1);
    CHECK(dynetRevertComputationGraph(search->graph));

    /* `state` is older than the checkpoint and stays good. `next` has lost its node, and can only be deleted. */
    const dynetTensor_t *value;
    expect(dynetGetExpressionValue(next, &value) != DYNET_C_OK, "a reverted expression is refused");
    CHECK(dynetDeleteExpression(next));
  }
}

int main(void) {
  initialize(1);

  Search search = {0};
  dynetParameterCollection_t *parameters;
  dynetParameter_t *weights;
  dynetDim_t *square;
  CHECK(dynetCreateParameterCollection(&parameters));
  CHECK(dynetCreateDimWithDimensions((uint32_t[]){SIZE, SIZE}, 2, &square));
  CHECK(dynetAddParametersToParameterCollection(parameters, square, NULL, "weights", NULL, &weights));
  search.moves = add_embeddings(parameters, MOVE_COUNT, SIZE);

  /* The start is random, and keeps its draw through every revert. */
  dynetExpression_t *start;
  dynetDim_t *column;
  CHECK(dynetCreateComputationGraph(&search.graph));
  CHECK(dynetApplyConstParameter(search.graph, weights, &search.weights));
  CHECK(dynetCreateDimWithDimensions((uint32_t[]){SIZE}, 1, &column));
  CHECK(dynetApplyRandomNormal(search.graph, column, 0, 1, &start));

  CHECK(dynetCloneExpression(start, &search.goal));
  for (int depth = 0; depth < DEPTH; depth++) {
    dynetExpression_t *next = advance(&search, search.goal, SECRET[depth]);
    CHECK(dynetDeleteExpression(search.goal));
    search.goal = next;
  }

  explore(&search, start, 0);
  printf("best of %d paths:", search.paths_tried);
  for (int depth = 0; depth < DEPTH; depth++) printf(" %u", (unsigned)search.best_path[depth]);
  printf(", at distance %g\n", search.best_distance);
  expect(!memcmp(search.best_path, SECRET, sizeof SECRET), "the search finds the secret moves");
  expect(is_close(search.best_distance, 0), "those moves reach the goal");

  CHECK(dynetDeleteExpression(start));
  CHECK(dynetDeleteExpression(search.goal));
  CHECK(dynetDeleteExpression(search.weights));
  CHECK(dynetDeleteComputationGraph(search.graph));
  CHECK(dynetDeleteDim(column));
  CHECK(dynetDeleteDim(square));
  CHECK(dynetDeleteLookupParameter(search.moves));
  CHECK(dynetDeleteParameter(weights));
  CHECK(dynetDeleteParameterCollection(parameters));
  return 0;
}
