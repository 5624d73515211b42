//! What `predict` prints for nodes or graphs: CSV for people, and lists for scripts.

use anyhow::Result;
use dyngrad_data::graphs::GraphSet;
use serde_json::Value;

use super::level::Level;
use super::targets::Targets;
use crate::metrics::best_class;
use crate::predictions::Vectors;
use crate::report::Report;

/// `rows` are those that `outputs` are for, each with its type if there are several.
pub fn report(
    set: &GraphSet,
    level: Level,
    (rows, types): (&[usize], Option<Vec<&str>>),
    targets: &Targets,
    outputs: &[f32],
    vectors: &Vectors,
) -> Result<Report> {
    let ids: Vec<_> = rows.iter().map(|&row| level.records(set).ids[row].as_str()).collect();
    let graphs: Option<Vec<_>> = rows.iter().map(|&row| level.graph_of(set, row)).collect();
    let (graphs, names) = (graphs.filter(|_| types.is_none()), targets.outputs());
    let columns = if matches!(targets, Targets::Classes { .. }) { targets.columns() } else { names.clone() };
    let keys = graphs
        .iter()
        .map(|_| "graph")
        .chain(types.iter().map(|_| "type"))
        .chain([if level == Level::Node { "id" } else { "graph" }]);
    let headings: Vec<_> = keys.chain(columns.iter().map(String::as_str)).collect();

    let (mut rows, mut predictions) = (Vec::new(), Vec::new());
    for (row, outputs) in outputs.chunks(names.len()).enumerate() {
        let numbers = outputs.iter().map(|&output| f64::from(output));
        let mut values: Vec<Value> = match targets {
            Targets::Classes { .. } => vec![names[best_class(outputs)?].as_str().into()],
            Targets::Numbers { columns } => {
                numbers.zip(columns).map(|(output, own)| (output * own.scale + own.centre).into()).collect()
            }
            _ => numbers.map(|logit| (1.0 + (-logit).exp()).recip().into()).collect(),
        };
        // The network computes no more digits than a 32-bit float holds.
        let text = |value: &Value| match value.as_f64() {
            Some(number) => (number as f32).to_string(),
            None => value.as_str().unwrap_or_default().into(),
        };
        let keys = graphs.iter().chain(&types).map(|own| own[row]).chain([ids[row]]).map(String::from);
        rows.push(keys.chain(values.iter().map(text)).collect());
        predictions.push(if values.len() == 1 { values.remove(0) } else { values.into() });
    }
    let table = vectors.table(&headings, rows)?.with("graphs", graphs).with("types", types).with("ids", ids);
    Ok(vectors.add_to(table.with("columns", columns).with("predictions", predictions), None))
}
