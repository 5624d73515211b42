use dynet_compat::Rule::{self, *};

use super::prelude::*;

fn create(model: &Collection, rule: Rule) -> Result<Trainer> {
    Ok(Arc::new(model.with(compat::Trainer::new(&model.inner, rule)?).into()))
}

functions! {
    /// Deletes a trainer.
    fn dynetDeleteTrainer(trainer: Deleted<Trainer>) = ();

    /// Clips the gradients, applies the rule and weight decay, and clears the gradients. Of a table, the rule covers
    /// only the entries that were looked up. With clipping on, a gradient that is not finite is an error: no
    /// value changes, and the gradients are cleared.
    fn dynetUpdateTrainer(trainer: Mut<Trainer>) = trainer.lock().inner.update()?;

    /// Zeroes the rule's accumulators. The count of updates stays.
    fn dynetRestartTrainer(trainer: Mut<Trainer>) = trainer.lock().inner.restart();

    /// The same, and sets the learning rate.
    fn dynetRestartTrainerWithLearningRate(trainer: Mut<Trainer>, lr: f32) = {
        let trainer = &mut trainer.lock().inner;
        trainer.set_rate(lr).map(|()| trainer.restart())?
    };

    /// Prints "[lr=0.1 clips=0 updates=1] " to stderr, with the counts since the last such call.
    fn dynetPrintTrainerStatus(trainer: Mut<Trainer>) = to_stderr(&trainer.lock().inner.status());

    /// The learning rate of the next update.
    fn dynetGetTrainerLearningRate(trainer: Const<Trainer>) -> retval: f32 = trainer.lock().inner.rate();

    /// The L2 norm that the gradients together are clipped to: 5 at first, and 0 if clipping is off.
    fn dynetGetTrainerClipThreshold(trainer: Const<Trainer>) -> retval: f32 = trainer.lock().inner.clip_threshold();

    /// Sets that norm. Anything up to 0 turns clipping off.
    fn dynetSetTrainerClipThreshold(trainer: Mut<Trainer>, threshold: f32) =
        trainer.lock().inner.set_clip_threshold(threshold)?;

    /// w -= rate g.
    fn dynetCreateSimpleSGDTrainer(m: Mut<Collection>, learning_rate: f32) -> newobj: New<Trainer> =
        create(&m, Sgd { rate: learning_rate })?;

    /// SGD whose rate rises from the minimum to the maximum over step_size updates and falls over as many. Each
    /// update multiplies the height of the cycle by gamma.
    fn dynetCreateCyclicalSGDTrainer(
        m: Mut<Collection>, learning_rate_min: f32, learning_rate_max: f32, step_size: f32, gamma: f32
    ) -> newobj: New<Trainer> =
        create(&m, Cyclical { min: learning_rate_min, max: learning_rate_max, step_size, gamma })?;

    /// v = mom v - rate g; w += v.
    fn dynetCreateMomentumSGDTrainer(m: Mut<Collection>, learning_rate: f32, mom: f32) -> newobj: New<Trainer> =
        create(&m, Momentum { rate: learning_rate, momentum: mom })?;

    /// a += g^2; w -= rate g / sqrt(a + eps).
    fn dynetCreateAdagradTrainer(m: Mut<Collection>, learning_rate: f32, eps: f32) -> newobj: New<Trainer> =
        create(&m, Adagrad { rate: learning_rate, eps })?;

    /// Adadelta, whose averages decay by rho. Its learning rate reads 1 and is not used.
    fn dynetCreateAdadeltaTrainer(m: Mut<Collection>, eps: f32, rho: f32) -> newobj: New<Trainer> =
        create(&m, Adadelta { eps, rho })?;

    /// a = rho a + (1 - rho) g^2; w -= rate g / sqrt(a + eps).
    fn dynetCreateRMSPropTrainer(m: Mut<Collection>, learning_rate: f32, eps: f32, rho: f32) -> newobj: New<Trainer> =
        create(&m, RmsProp { rate: learning_rate, eps, rho })?;

    /// Adam. Usual arguments are 0.001, 0.9, 0.999 and 1e-8.
    fn dynetCreateAdamTrainer(m: Mut<Collection>, learning_rate: f32, beta_1: f32, beta_2: f32, eps: f32)
        -> newobj: New<Trainer> = create(&m, Adam { rate: learning_rate, betas: [beta_1, beta_2], eps })?;

    /// Adam, whose step uses the largest second moment so far.
    fn dynetCreateAmsgradTrainer(m: Mut<Collection>, learning_rate: f32, beta_1: f32, beta_2: f32, eps: f32)
        -> newobj: New<Trainer> = create(&m, Amsgrad { rate: learning_rate, betas: [beta_1, beta_2], eps })?;
}
