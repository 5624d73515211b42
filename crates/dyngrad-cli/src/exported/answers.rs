//! Turns lines of requests into lines of answers.

use std::io::{self, Write};

use dyngrad::{Result, fail};
use dyngrad_runtime::{Model, Request};
use serde_json::json;

use super::lines::{LONGEST_MIB, Line};

/// Writes a line for each of `lines`, in their order. The requests run together.
pub fn answer(model: &Model, lines: Vec<Line>, out: &mut dyn Write) -> io::Result<()> {
    let mut requests = Vec::new();
    let readings =
        Vec::from_iter(lines.into_iter().map(|line| read(model, line).map(|it| requests.push(it))));
    let mut outcomes = model.run_batch(&requests).into_iter();
    readings.into_iter().try_for_each(|reading| {
        let outputs = reading.and_then(|()| outcomes.next().expect("each request has an outcome"));
        match outputs.and_then(|outputs| model.outputs_to_json(&outputs)) {
            Ok(json) => writeln!(out, "{{\"output\":{json}}}"),
            Err(error) => writeln!(out, "{}", json!({ "error": error.message() })),
        }
    })
}

fn read(model: &Model, line: Line) -> Result<Request> {
    let Line::Whole(bytes) = line else {
        fail!(Usage, "the line is longer than the limit of {LONGEST_MIB} MiB")
    };
    // JSON has no zero bytes, and UTF-16 has little else to tell it by.
    if str::from_utf8(&bytes).is_err() || bytes.contains(&0) {
        fail!(Usage, "the line is not text in UTF-8");
    }
    model.request_from_json(&bytes)
}
