//! Flows over TCP, from any number of senders to any number of receivers. Nothing is authenticated.

mod frame;
mod inbox;
mod receiver;
mod sender;

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
pub(crate) use frame::Frame;
pub(crate) use receiver::Receiver;
pub(crate) use sender::Sender;

const TIMEOUT_VARIABLE: &str = "DYNGRAD_DGL_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_TIMEOUT_SECONDS: f64 = 1e9;
/// How often a side that is not connected yet looks for the other.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// The longest that any call waits for the other side.
fn timeout() -> Result<Duration> {
    let setting = std::env::var_os(TIMEOUT_VARIABLE).unwrap_or_default();
    let text = setting.to_string_lossy();
    if text.trim().is_empty() {
        return Ok(DEFAULT_TIMEOUT);
    }
    let seconds =
        text.trim().parse().ok().filter(|seconds| (0.001..=LONGEST_TIMEOUT_SECONDS).contains(seconds));
    let expected = || {
        format!("{TIMEOUT_VARIABLE} is {text:?}; expected seconds from 0.001 to {LONGEST_TIMEOUT_SECONDS}")
    };
    seconds.map(Duration::from_secs_f64).with_context(expected)
}

fn timed_out(timeout: Duration) -> String {
    format!("timed out after {timeout:?} ({TIMEOUT_VARIABLE})")
}

/// Systems differ in how they report that a socket's time ran out.
fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut)
}
