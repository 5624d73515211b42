/* Trainers. In the rules, g is a gradient after clipping and w its weight.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_TRAINING_H_
#define DYNET_C_TRAINING_H_

#include <dynet_c/define.h>
#include <dynet_c/model.h>

typedef struct dynetTrainer dynetTrainer_t;

/* Deletes a trainer. */
DYNET_C_API DYNET_C_STATUS dynetDeleteTrainer(dynetTrainer_t *trainer);

/* Clips the gradients, applies the rule and weight decay, and clears the gradients. Of a table, the rule covers
 * only the entries that were looked up. With clipping on, a gradient that is not finite is an error: no
 * value changes, and the gradients are cleared. */
DYNET_C_API DYNET_C_STATUS dynetUpdateTrainer(dynetTrainer_t *trainer);

/* Zeroes the rule's accumulators. The count of updates stays. */
DYNET_C_API DYNET_C_STATUS dynetRestartTrainer(dynetTrainer_t *trainer);

/* The same, and sets the learning rate. */
DYNET_C_API DYNET_C_STATUS dynetRestartTrainerWithLearningRate(dynetTrainer_t *trainer, float lr);

/* Prints "[lr=0.1 clips=0 updates=1] " to stderr, with the counts since the last such call. */
DYNET_C_API DYNET_C_STATUS dynetPrintTrainerStatus(dynetTrainer_t *trainer);

/* The learning rate of the next update. */
DYNET_C_API DYNET_C_STATUS dynetGetTrainerLearningRate(const dynetTrainer_t *trainer, float *retval);

/* The L2 norm that the gradients together are clipped to: 5 at first, and 0 if clipping is off. */
DYNET_C_API DYNET_C_STATUS dynetGetTrainerClipThreshold(const dynetTrainer_t *trainer, float *retval);

/* Sets that norm. Anything up to 0 turns clipping off. */
DYNET_C_API DYNET_C_STATUS dynetSetTrainerClipThreshold(dynetTrainer_t *trainer, float threshold);

/* w -= rate g. */
DYNET_C_API DYNET_C_STATUS dynetCreateSimpleSGDTrainer(dynetParameterCollection_t *m, float learning_rate,
    dynetTrainer_t **newobj);

/* SGD whose rate rises from the minimum to the maximum over step_size updates and falls over as many. Each
 * update multiplies the height of the cycle by gamma. */
DYNET_C_API DYNET_C_STATUS dynetCreateCyclicalSGDTrainer(dynetParameterCollection_t *m,
    float learning_rate_min, float learning_rate_max, float step_size, float gamma, dynetTrainer_t **newobj);

/* v = mom v - rate g; w += v. */
DYNET_C_API DYNET_C_STATUS dynetCreateMomentumSGDTrainer(dynetParameterCollection_t *m, float learning_rate,
    float mom, dynetTrainer_t **newobj);

/* a += g^2; w -= rate g / sqrt(a + eps). */
DYNET_C_API DYNET_C_STATUS dynetCreateAdagradTrainer(dynetParameterCollection_t *m, float learning_rate,
    float eps, dynetTrainer_t **newobj);

/* Adadelta, whose averages decay by rho. Its learning rate reads 1 and is not used. */
DYNET_C_API DYNET_C_STATUS dynetCreateAdadeltaTrainer(dynetParameterCollection_t *m, float eps, float rho,
    dynetTrainer_t **newobj);

/* a = rho a + (1 - rho) g^2; w -= rate g / sqrt(a + eps). */
DYNET_C_API DYNET_C_STATUS dynetCreateRMSPropTrainer(dynetParameterCollection_t *m, float learning_rate,
    float eps, float rho, dynetTrainer_t **newobj);

/* Adam. Usual arguments are 0.001, 0.9, 0.999 and 1e-8. */
DYNET_C_API DYNET_C_STATUS dynetCreateAdamTrainer(dynetParameterCollection_t *m, float learning_rate,
    float beta_1, float beta_2, float eps, dynetTrainer_t **newobj);

/* Adam, whose step uses the largest second moment so far. */
DYNET_C_API DYNET_C_STATUS dynetCreateAmsgradTrainer(dynetParameterCollection_t *m, float learning_rate,
    float beta_1, float beta_2, float eps, dynetTrainer_t **newobj);

#endif
