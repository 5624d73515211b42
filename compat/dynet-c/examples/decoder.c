/* Trains an LSTM to spell a few words, then finds the likeliest by beam search. Each hypothesis is a state pointer,
 * so hypotheses with a common prefix share its states.
 *
 *   cc decoder.c $(pkg-config --cflags --libs dynet_c) -o decoder && ./decoder [HIDDEN_SIZE]
 */

#include <string.h>

#include "common.h"

enum { LETTER_COUNT = 6, EMBEDDING_SIZE = 8, EPOCHS = 40, WORD_COUNT = 7, LONGEST = 6, BEAM = 3 };

/* The full stop starts and ends a word. */
static const char LETTERS[] = ".acort";
/* Greedy search would start with the commoner "c", and so miss the likeliest word. */
static const char *const WORDS[WORD_COUNT] = {"taco.", "taco.", "taco.", "cart.", "cart.", "coat.", "coco."};

typedef struct {
  dynetComputationGraph_t *graph;
  dynetLookupParameter_t *embeddings;
  dynetRNNBuilder_t *lstm;
  dynetSoftmaxBuilder_t *softmax;
} Model;

typedef struct {
  char text[LONGEST + 1];
  int32_t state; /* The state that has read all but the last letter. */
  float score;   /* The log probability of the text. */
} Hypothesis;

static uint32_t letter_id(char letter) { return strchr(LETTERS, letter) - LETTERS; }

static void renew_graph(Model *model, DYNET_C_BOOL training) {
  CHECK(dynetClearComputationGraph(model->graph));
  CHECK(dynetResetRNNBuilderGraph(model->lstm, model->graph, training));
  CHECK(dynetResetSoftmaxBuilderGraph(model->softmax, model->graph, training));
  CHECK(dynetStartRNNBuilderNewSequence(model->lstm, NULL, 0));
}

/* Reads a letter in *state (-1 is the start), which becomes the new state. Returns the LSTM's output. */
static dynetExpression_t *step(Model *model, int32_t *state, char letter) {
  dynetExpression_t *input, *output;
  CHECK(dynetApplyLookupOne(model->graph, model->embeddings, letter_id(letter), &input));
  CHECK(dynetAddRNNBuilderInputToState(model->lstm, *state, input, &output));
  CHECK(dynetGetRNNBuilderStatePointer(model->lstm, state));
  CHECK(dynetDeleteExpression(input));
  return output;
}

/* Minus the log probability of a word. */
static dynetExpression_t *word_loss(Model *model, const char *word) {
  dynetExpression_t *losses[LONGEST];
  int32_t state = -1;
  for (size_t i = 0; word[i]; i++) {
    dynetExpression_t *output = step(model, &state, i ? word[i - 1] : '.');
    CHECK(dynetApplySoftmaxBuilderNegLogSoftmaxOne(model->softmax, output, letter_id(word[i]), &losses[i]));
    CHECK(dynetDeleteExpression(output));
  }
  return sum_and_delete(losses, strlen(word));
}

static void train(Model *model, dynetTrainer_t *trainer) {
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    renew_graph(model, DYNET_C_TRUE);
    dynetExpression_t *losses[WORD_COUNT];
    for (int i = 0; i < WORD_COUNT; i++) losses[i] = word_loss(model, WORDS[i]);
    dynetExpression_t *total = sum_and_delete(losses, WORD_COUNT);
    CHECK(dynetBackwardExprOnComputationGraph(model->graph, total));
    CHECK(dynetUpdateTrainer(trainer));
    CHECK(dynetDeleteExpression(total));
  }
}

/* Writes a hypothesis's continuations by one letter, or itself if it has ended, and returns their number. */
static size_t extend(Model *model, Hypothesis parent, Hypothesis *children) {
  size_t length = strlen(parent.text);
  char last = length ? parent.text[length - 1] : '.';
  if (length && last == '.') {
    children[0] = parent;
    return 1;
  }

  dynetExpression_t *output = step(model, &parent.state, last), *distribution;
  float scores[LETTER_COUNT];
  CHECK(dynetGetSoftmaxBuilderFullLogDistribution(model->softmax, output, &distribution));
  read_values(distribution, scores, LETTER_COUNT);
  CHECK(dynetDeleteExpression(distribution));
  CHECK(dynetDeleteExpression(output));

  for (int i = 0; i < LETTER_COUNT; i++) {
    children[i] = parent;
    children[i].text[length] = LETTERS[i];
    children[i].score += scores[i];
  }
  return LETTER_COUNT;
}

static int best_first(const void *a, const void *b) {
  float x = ((const Hypothesis *)a)->score, y = ((const Hypothesis *)b)->score;
  return (x < y) - (x > y);
}

static void search(Model *model, Hypothesis beam[BEAM]) {
  renew_graph(model, DYNET_C_FALSE);
  beam[0] = (Hypothesis){"", -1, 0};
  for (size_t length = 0, width = 1; length < LONGEST; length++) {
    Hypothesis candidates[BEAM * LETTER_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < width; i++) count += extend(model, beam[i], candidates + count);
    qsort(candidates, count, sizeof *candidates, best_first);
    width = count < BEAM ? count : BEAM;
    memcpy(beam, candidates, width * sizeof *beam);
  }
}

int main(int argc, char **argv) {
  uint32_t hidden_size = argc > 1 ? strtoul(argv[1], NULL, 10) : 16;
  initialize(1);

  Model model;
  dynetParameterCollection_t *parameters;
  dynetTrainer_t *trainer;
  CHECK(dynetCreateComputationGraph(&model.graph));
  CHECK(dynetCreateParameterCollection(&parameters));
  model.embeddings = add_embeddings(parameters, LETTER_COUNT, EMBEDDING_SIZE);
  CHECK(dynetCreateVanillaLSTMBuilder(1, EMBEDDING_SIZE, hidden_size, parameters, DYNET_C_FALSE, 1, &model.lstm));
  CHECK(dynetCreateStandardSoftmaxBuilder(hidden_size, LETTER_COUNT, parameters, DYNET_C_TRUE, &model.softmax));
  CHECK(dynetCreateAdamTrainer(parameters, 0.03f, 0.9f, 0.999f, 1e-8f, &trainer));
  train(&model, trainer);

  Hypothesis beam[BEAM];
  search(&model, beam);
  for (int i = 0; i < BEAM; i++) {
    printf("%-6s %.3f\n", beam[i].text, beam[i].score);
    dynetExpression_t *loss = word_loss(&model, beam[i].text);
    expect(is_close(beam[i].score, -read_scalar(loss)), "a branch scores the same as its word read from the start");
    CHECK(dynetDeleteExpression(loss));
  }
  expect(!strcmp(beam[0].text, "taco.") && !strcmp(beam[1].text, "cart."), "the commonest words come first");

  CHECK(dynetDeleteTrainer(trainer));
  CHECK(dynetDeleteSoftmaxBuilder(model.softmax));
  CHECK(dynetDeleteRNNBuilder(model.lstm));
  CHECK(dynetDeleteLookupParameter(model.embeddings));
  CHECK(dynetDeleteParameterCollection(parameters));
  CHECK(dynetDeleteComputationGraph(model.graph));
  return 0;
}
