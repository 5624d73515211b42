//! What `predict` gives besides labels, and how it writes users' text.

use serde_json::{Value, json};

use crate::{Folder, SMALL, graphs, nodes};

fn rows(value: &Value) -> Vec<Value> {
    let rows = value.as_array().unwrap().iter();
    rows.flat_map(
        |row| if row[0].is_array() || row[0].is_string() { self::rows(row) } else { vec![row.clone()] },
    )
    .collect()
}

#[test]
fn probabilities_agree_with_the_predictions_and_embeddings_have_the_models_width() {
    let runs = [
        (Folder::new(), "@tree-model-v1 reviews.txt"),
        (Folder::new(), "@tagger-model-v1 names.txt"),
        (nodes::clubs(), "@node-model-v1 clubs"),
        (graphs::shapes(), "@graph-model-v1 shapes"),
    ];
    for (folder, arguments) in runs {
        let settings = &folder.json(&format!("inspect {}", arguments.split(' ').next().unwrap()))["settings"];
        let [hidden, layers] =
            ["hidden_size", "layers"].map(|key| settings[key].as_u64().unwrap_or(0) as usize);
        let width = match arguments {
            _ if arguments.contains("tagger") => 2 * hidden,
            _ if arguments.contains("graph") => (layers + 1) * hidden,
            _ => hidden * settings["heads"].as_u64().unwrap_or(1) as usize,
        };
        let line = format!("predict {arguments} --probabilities --embeddings");
        let report = folder.json(&line);
        assert_eq!(report["predictions"], folder.json(&format!("predict {arguments}"))["predictions"]);
        let [predictions, probabilities, embeddings] =
            ["predictions", "probabilities", "embeddings"].map(|key| rows(&report[key]));
        assert_eq!([probabilities.len(), embeddings.len()], [predictions.len(); 2]);
        for (predicted, shares) in predictions.iter().zip(probabilities) {
            let shares: Vec<f64> = serde_json::from_value(shares).unwrap();
            let best = (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap();
            assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-5 && report["classes"][best] == *predicted);
        }
        assert!(embeddings.iter().all(|row| row.as_array().unwrap().len() == width), "{arguments}");
        assert!(embeddings.iter().any(|row| *row != embeddings[0]));

        let [table, _] = folder.printed(&line, "");
        let header = table.lines().next().unwrap();
        assert!(header.contains(",p_") && header.ends_with(&format!(",embedding_{width}")), "{header}");
        assert_eq!(table.lines().count(), 1 + predictions.len());
    }
}

#[test]
fn the_probabilities_are_those_that_the_loss_is_of() {
    let folder = nodes::clubs();
    let report = folder.json("predict @node-model-v1 clubs --probabilities");
    let loss: f64 =
        (0..40).map(|node| -report["probabilities"][node][node / 20].as_f64().unwrap().ln() / 40.0).sum();
    assert!(
        (loss - folder.json("eval @node-model-v1 clubs --part all")["loss"].as_f64().unwrap()).abs() < 1e-5
    );

    folder.write("prompt.txt", "the cat\n");
    let report = folder.json("predict @lm-model-v1 prompt.txt --probabilities --embeddings");
    let sat = report["classes"].as_array().unwrap().iter().position(|word| word == "sat").unwrap();
    assert!(report["probabilities"][0][sat].as_f64() > Some(0.5) && report["embeddings"][0][0].is_number());
}

#[test]
fn no_cell_starts_a_formula_but_numbers_and_json_are_exact() {
    let folder = Folder::new();
    folder.write("set/edges.csv", "source,target\n=1+1,-7\n");
    folder.write("set/nodes.csv", "id,+y,kind,split\n=1+1,-5,@a,train\n-7,-6.5,-b,train\n");
    folder.json("train node --data set --target kind --model sage --epochs 50 --out classes");
    assert_eq!(folder.printed("predict classes set", "")[0], "id,kind\n'=1+1,'@a\n-7,'-b\n");
    let report = folder.json("predict classes set");
    assert_eq!([&report["ids"], &report["predictions"]], [&json!(["=1+1", "-7"]), &json!(["@a", "-b"])]);

    folder.json("train node --data set --target +y --epochs 1 --out numbers");
    let [table, _] = folder.printed("predict numbers set", "");
    assert!(table.starts_with("id,'+y\n'=1+1,-") && table.contains("\n-7,-"), "{table}");
    folder.assert_fails("predict numbers set --probabilities", 1, "the model predicts numbers");
}

#[test]
fn tags_that_are_written_into_csv_stay_text() {
    let folder = Folder::new();
    folder.write("signs.csv", &"word,tag\n@me,-X\n=2,+Y\n,\n".repeat(5));
    folder.json(&format!("train tagger --train signs.csv {SMALL} --rate 0.05 --epochs 30 --out model"));
    assert_eq!(folder.printed("predict model", "word,tag\n@me,\n=2,\n")[0], "word,tag\n'@me,'-X\n'=2,'+Y\n");
    assert_eq!(folder.json("predict model signs.csv")["predictions"][0], json!(["-X", "+Y"]));
}
