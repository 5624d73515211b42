//! A profile's events in Chrome's trace format, which Perfetto reads.

use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

use super::log::Event;
use crate::base::atomic::replace_file;
use crate::base::error::Result;
use crate::base::file::{Attempt, with_file};

pub(super) fn save(events: &[Event], path: &Path) -> Result<()> {
    with_file("save_trace", path, |path| replace_file(path, |file| write(events, BufWriter::new(file))))
}

fn write(events: &[Event], mut file: impl Write) -> Attempt {
    let process = json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "dyngrad"}});
    write!(file, "{{\"traceEvents\": [\n{process}")?;
    for Event { activity, thread, start, duration, size } in events {
        let [start, duration] = [start, duration].map(|&nanoseconds| nanoseconds as f64 / 1000.0);
        let (name, args) = (activity.to_string(), json!({"size": size}));
        let event = json!({"ph": "X", "name": name, "pid": 1, "tid": thread, "ts": start, "dur": duration, "args": args});
        write!(file, ",\n{event}")?;
    }
    writeln!(file, "\n]}}")?;
    Ok(file.flush()?)
}
