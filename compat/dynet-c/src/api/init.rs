use dynet_compat::{Options, runtime};

use super::prelude::*;

fn set(options: Handle<Options>, change: impl FnOnce(&mut Options)) -> Result<()> {
    options.edit(|options| {
        change(options);
        Ok(())
    })
}

functions! {
    /// The default options: a random seed and no weight decay.
    fn dynetCreateDynetParams() -> newobj: New<Options> = Options::default();

    /// Deletes the options.
    fn dynetDeleteDynetParams(params: Deleted<Options>) = ();

    /// Sets the seed. 0 asks for a random one.
    fn dynetSetDynetParamsRandomSeed(params: Edited<Options>, random_seed: u32) =
        set(params, |options| options.seed = random_seed)?;

    /// Sets megabytes, as "N" or "a,b,c,d". This is only a hint: memory follows use.
    fn dynetSetDynetParamsMemDescriptor(params: Edited<Options>, mem_descriptor: Text) =
        set(params, |options| options.memory = mem_descriptor.into())?;

    /// Sets the weight decay that new collections start with, from 0 to just below 1.
    fn dynetSetDynetParamsWeightDecay(params: Edited<Options>, weight_decay: f32) =
        set(params, |options| options.weight_decay = weight_decay)?;

    /// Has no effect: batching is always on.
    fn dynetSetDynetParamsAutobatch(params: Edited<Options>, autobatch: i32) =
        set(params, |options| options.autobatch = autobatch)?;

    /// Above 0, a profile of the whole run is printed to standard error at exit.
    fn dynetSetDynetParamsProfiling(params: Edited<Options>, profiling: i32) =
        set(params, |options| options.profiling = profiling)?;

    /// Only causes a warning: threads always share parameters, and processes never do.
    fn dynetSetDynetParamsSharedParameters(params: Edited<Options>, shared_parameters: bool) =
        set(params, |options| options.shared_parameters = shared_parameters)?;

    /// 1 chooses the first GPU, and 0 the CPU. More is an error. A build for the CPU only warns.
    fn dynetSetDynetParamsRequestedGpus(params: Edited<Options>, requested_gpus: i32) =
        params.edit(|options| options.request_gpus(requested_gpus))?;

    /// Reads --dynet-mem, -seed, -weight-decay, -autobatch, -profiling and -devices from a command line, and in a build
    /// for the GPU -gpu and -gpus. They are taken out of argv: the others move up, and a NULL follows the last.
    fn dynetExtractDynetParams(argc: i32, argv: CommandLine, shared_parameters: bool) -> newobj: New<Options> = {
        let mut options = Options { shared_parameters, ..Options::default() };
        // SAFETY: these are the arguments of `main`.
        unsafe { argv.retain(argc, |arguments| options.extract(arguments)) }?;
        options
    };

    /// Checks and applies the options, and puts the seed that is drawn in place of a 0. Later calls only warn.
    /// Until this is called, the defaults hold.
    fn dynetInitialize(params: Edited<Options>) = {
        let mut options = params.get()?;
        runtime::initialize(&mut options, || None)?;
        crate::objects::release_device_at_exit();
        set(params, |own| own.seed = options.seed)?
    };

    /// Starts the stream behind initializers, random nodes and samples again from a seed.
    fn dynetResetRng(seed: u32) = runtime::reset_stream(seed);
}
