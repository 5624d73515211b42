//! `--device`.

use crate::Folder;

#[test]
fn a_device_that_is_not_there_is_named() {
    let absent = if cfg!(feature = "gpu") { "cannot use GPU 999" } else { "the feature `gpu`" };
    Folder::new().assert_all_fail(&[
        ("train tagger --train names.txt --device tpu", 2, "there is no device \"tpu\""),
        (
            "train tagger --train names.txt DYNGRAD_DEVICE=tpu",
            1,
            "DYNGRAD_DEVICE: there is no device \"tpu\"",
        ),
        ("train tagger --train names.txt --device gpu:999", 1, absent),
        ("inspect names.txt DYNGRAD_DEVICE=GPU:999", 1, absent),
    ]);
}

#[cfg(feature = "gpu")]
#[test]
fn a_machine_without_an_adapter_says_so() {
    let folder = Folder::new();
    folder.assert_fails("train tree --device gpu DYNGRAD_GPU=opencl", 1, "DYNGRAD_GPU is \"opencl\"");
    if cfg!(target_os = "linux") {
        let hidden = "VK_ICD_FILENAMES=none VK_DRIVER_FILES=none DYNGRAD_GPU=wgpu";
        folder.assert_fails(&format!("train tree --device gpu {hidden}"), 1, "have no adapter");
    }
}

#[cfg(feature = "gpu")]
#[test]
fn every_task_has_the_losses_of_the_cpu_and_models_change_devices() {
    use crate::{SMALL, graphs, nodes};
    let text = |task: &str, file| (Folder::new(), format!("{task} --train {file} {SMALL}"), file);
    let runs = [
        text("tree", "reviews.txt"),
        text("tagger", "names.txt"),
        text("lm", "rhyme.txt"),
        (nodes::clubs(), "node --data clubs".into(), "clubs"),
        (nodes::clubs(), "node --data clubs --model gat".into(), "clubs"),
        (graphs::shapes(), "graph --data shapes".into(), "shapes"),
    ];
    for (folder, task, data) in runs {
        let agree = |[a, b]: [&serde_json::Value; 2]| {
            let [a, b] = [a, b].map(|loss| loss.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-3 * a, "{task}: {a} and {b}");
        };
        let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|device| {
            folder.json(&format!("train {task} --dropout 0.3 --epochs 2 --device {device} --out {device}"))
        });
        (0..2).for_each(|epoch| agree([&on_cpu["losses"][epoch], &on_gpu["losses"][epoch]]));
        let [here, there] =
            ["cpu", "gpu"].map(|device| folder.json(&format!("eval gpu {data} --device {device}")));
        let measure =
            ["loss", "perplexity", "accuracy"].into_iter().find(|name| here[name].is_number()).unwrap();
        agree([&here[measure], &there[measure]]);
    }
}
