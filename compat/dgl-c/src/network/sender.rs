//! The sampler's end: a connection to each receiver.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;

use super::{Frame, RETRY_INTERVAL, is_timeout, timed_out, timeout};
use crate::abi::handles::Object;

pub(crate) struct Sender {
    timeout: Duration,
    receivers: Mutex<BTreeMap<i64, (SocketAddr, Option<TcpStream>)>>,
}

impl Object for Sender {
    const NOUN: &'static str = "a sender";
}

impl Sender {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { timeout: timeout()?, receivers: Mutex::default() })
    }

    pub(crate) fn add_receiver(&self, id: i64, address: SocketAddr) {
        self.receivers.lock().insert(id, (address, None));
    }

    /// Connects to each receiver that it is not connected to. They may start later than the sender does.
    pub(crate) fn connect(&self) -> Result<()> {
        let started = Instant::now();
        for (id, (address, stream)) in self.receivers.lock().iter_mut() {
            while stream.is_none() {
                match self
                    .attempt(address, self.timeout.saturating_sub(started.elapsed()).max(RETRY_INTERVAL))
                {
                    Ok(connected) => *stream = Some(connected),
                    Err(_) if started.elapsed() < self.timeout => thread::sleep(RETRY_INTERVAL),
                    Err(error) => {
                        bail!("connecting to receiver {id} at {address} {}: {error}", timed_out(self.timeout))
                    }
                }
            }
        }
        Ok(())
    }

    fn attempt(&self, address: &SocketAddr, patience: Duration) -> io::Result<TcpStream> {
        let stream = TcpStream::connect_timeout(address, patience)?;
        // While nothing listens on a local port, the system may pick that very port for this end.
        if stream.local_addr()? == *address {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(self.timeout))?;
        Ok(stream)
    }

    /// A failed write ends the connection, as half a frame may be on it.
    pub(crate) fn send(&self, id: i64, frame: &Frame) -> Result<()> {
        let (bytes, mut receivers) = (frame.encode()?, self.receivers.lock());
        let (address, slot) = receivers.get_mut(&id).with_context(|| format!("there is no receiver {id}"))?;
        let mut stream =
            slot.take().with_context(|| format!("receiver {id} at {address} is not connected"))?;
        let sent = check_open(&stream).and_then(|()| stream.write_all(&bytes));
        sent.map_err(
            |error| if is_timeout(&error) { anyhow!(timed_out(self.timeout)) } else { error.into() },
        )
        .with_context(|| format!("sending to receiver {id} at {address}"))?;
        *slot = Some(stream);
        Ok(())
    }
}

/// The first write to a peer that has gone would succeed, and be lost.
fn check_open(stream: &TcpStream) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    match stream.peek(&mut [0]) {
        Ok(0) => Err(io::Error::new(ErrorKind::BrokenPipe, "it has closed the connection")),
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
        _ => stream.set_nonblocking(false),
    }
}
