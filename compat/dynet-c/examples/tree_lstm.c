/* Trains a binary Tree-LSTM to evaluate Boolean formulas, saves it, and loads it into a second model.
 *
 *   cc tree_lstm.c $(pkg-config --cflags --libs dynet_c) -o tree_lstm && ./tree_lstm
 */

#include <string.h>

#include "common.h"

enum { SIZE = 16, EPOCHS = 30, FORMULA_COUNT = 16 };

static const char SYMBOLS[] = "01!&|";
static const char MODEL_FILE[] = "tree_lstm.model";

/* In prefix notation, each with its truth value. */
static const struct {
  const char *text;
  uint32_t truth;
} FORMULAS[FORMULA_COUNT] = {
    {"0", 0},        {"1", 1},        {"!0", 1},       {"!1", 0},
    {"&01", 0},      {"&11", 1},      {"|00", 0},      {"|10", 1},
    {"&1|01", 1},    {"|0&10", 0},    {"!&11", 0},     {"!|00", 1},
    {"&|10|00", 0},  {"|&11&01", 1},  {"&!0|!11", 1},  {"|!1&0!0", 0},
};

typedef struct {
  dynetParameterCollection_t *parameters;
  dynetLookupParameter_t *embeddings;
  dynetRNNBuilder_t *tree;
  dynetSoftmaxBuilder_t *classifier;
} Model;

static Model create_model(void) {
  Model model;
  CHECK(dynetCreateParameterCollection(&model.parameters));
  model.embeddings = add_embeddings(model.parameters, strlen(SYMBOLS), SIZE);
  CHECK(dynetCreateNaryTreeLSTMBuilder(2, 1, SIZE, SIZE, model.parameters, &model.tree));
  CHECK(dynetCreateStandardSoftmaxBuilder(SIZE, 2, model.parameters, DYNET_C_TRUE, &model.classifier));
  return model;
}

static void delete_model(Model *model) {
  CHECK(dynetDeleteSoftmaxBuilder(model->classifier));
  CHECK(dynetDeleteRNNBuilder(model->tree));
  CHECK(dynetDeleteLookupParameter(model->embeddings));
  CHECK(dynetDeleteParameterCollection(model->parameters));
}

/* Adds the subtree at *text, children first, and returns its output. Its root has the id *count - 1. */
static dynetExpression_t *add_subtree(Model *model, dynetComputationGraph_t *graph, const char **text, int32_t *count) {
  char symbol = *(*text)++;
  size_t arity = symbol == '!' ? 1 : symbol == '&' || symbol == '|' ? 2 : 0;
  int32_t children[2] = {0, 0};
  for (size_t i = 0; i < arity; i++) {
    /* The builder keeps each node's state under its id, so the child's handle is not needed. */
    CHECK(dynetDeleteExpression(add_subtree(model, graph, text, count)));
    children[i] = *count - 1;
  }

  dynetExpression_t *input, *output;
  CHECK(dynetApplyLookupOne(graph, model->embeddings, strchr(SYMBOLS, symbol) - SYMBOLS, &input));
  CHECK(dynetAddTreeLSTMBuilderInput(model->tree, (*count)++, children, arity, input, &output));
  CHECK(dynetDeleteExpression(input));
  return output;
}

/* The loss over all formulas, and a training step if there is a trainer. Each tree is written on its own, and the
 * library batches the nodes of all of them. */
static float run_epoch(Model *model, dynetTrainer_t *trainer) {
  dynetComputationGraph_t *graph;
  CHECK(dynetCreateComputationGraph(&graph));
  CHECK(dynetResetRNNBuilderGraph(model->tree, graph, trainer != NULL));
  CHECK(dynetResetSoftmaxBuilderGraph(model->classifier, graph, trainer != NULL));

  dynetExpression_t *losses[FORMULA_COUNT];
  for (int i = 0; i < FORMULA_COUNT; i++) {
    const char *text = FORMULAS[i].text;
    int32_t count = 0;
    CHECK(dynetStartRNNBuilderNewSequence(model->tree, NULL, 0));
    dynetExpression_t *root = add_subtree(model, graph, &text, &count);
    CHECK(dynetApplySoftmaxBuilderNegLogSoftmaxOne(model->classifier, root, FORMULAS[i].truth, &losses[i]));
    CHECK(dynetDeleteExpression(root));
  }

  dynetExpression_t *total = sum_and_delete(losses, FORMULA_COUNT);
  float loss = read_scalar(total);
  if (trainer) {
    CHECK(dynetBackwardExprOnComputationGraph(graph, total));
    CHECK(dynetUpdateTrainer(trainer));
  }
  CHECK(dynetDeleteExpression(total));
  CHECK(dynetDeleteComputationGraph(graph));
  return loss;
}

int main(void) {
  initialize(1);

  Model model = create_model();
  dynetTrainer_t *trainer;
  CHECK(dynetCreateAdamTrainer(model.parameters, 0.03f, 0.9f, 0.999f, 1e-8f, &trainer));
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    float loss = run_epoch(&model, trainer);
    if (epoch % 10 == 0) printf("epoch %2d: loss %.4f\n", epoch, loss);
  }
  CHECK(dynetDeleteTrainer(trainer));
  float trained = run_epoch(&model, NULL);
  /* A single wrong answer would cost more than ln 2. */
  expect(trained < 0.69f, "every formula is evaluated correctly");

  dynetTextFileSaver_t *saver;
  CHECK(dynetCreateTextFileSaver(MODEL_FILE, DYNET_C_FALSE, &saver));
  CHECK(dynetSaveParameterCollection(saver, model.parameters, NULL));
  CHECK(dynetDeleteTextFileSaver(saver));
  delete_model(&model);

  /* A file holds values, not structure: build the same model again, then fill it. */
  Model copy = create_model();
  dynetTextFileLoader_t *loader;
  CHECK(dynetCreateTextFileLoader(MODEL_FILE, &loader));
  CHECK(dynetPopulateParameterCollection(loader, copy.parameters, NULL));
  CHECK(dynetDeleteTextFileLoader(loader));
  float reloaded = run_epoch(&copy, NULL);
  delete_model(&copy);

  printf("loss %.4f after training, %.4f after loading %s\n", trained, reloaded, MODEL_FILE);
  expect(is_close(trained, reloaded), "the loaded model equals the saved one");
  return 0;
}
