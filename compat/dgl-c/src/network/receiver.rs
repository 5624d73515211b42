//! The trainer's end: a thread for each sender reads its frames into one inbox.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;

use super::inbox::Inbox;
use super::{Frame, RETRY_INTERVAL, is_timeout, timed_out, timeout};
use crate::abi::handles::Object;

/// A sender writes a frame in one go, so a pause within one means more than a slow sampler.
const LONGEST_STALL: Duration = Duration::from_secs(30);
const NOT_LISTENING: u32 = 0;

pub(crate) struct Receiver {
    timeout: Duration,
    inbox: Arc<Inbox>,
    /// The process that has the threads. A forked child must leave them and their sockets alone.
    process: AtomicU32,
    readers: Mutex<Vec<(Arc<TcpStream>, JoinHandle<()>)>>,
}

impl Object for Receiver {
    const NOUN: &'static str = "a receiver";
}

impl Receiver {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            timeout: timeout()?,
            inbox: Arc::default(),
            process: NOT_LISTENING.into(),
            readers: Mutex::default(),
        })
    }

    /// Listens on `address` until that many senders have connected.
    pub(crate) fn wait(&self, address: SocketAddr, senders: usize) -> Result<()> {
        ensure!(senders > 0, "the number of senders is 0; expected at least 1");
        let claimed = self.process.compare_exchange(NOT_LISTENING, std::process::id(), SeqCst, SeqCst);
        ensure!(claimed.is_ok(), "the receiver has already waited for its senders");
        let connections =
            self.accept(address, senders).inspect_err(|_| self.process.store(NOT_LISTENING, SeqCst))?;
        let mut readers = self.readers.lock();
        ensure!(!self.inbox.is_closed(), "the receiver was closed");
        for (stream, peer) in connections {
            let (stream, stall) = (Arc::new(stream), self.timeout.min(LONGEST_STALL));
            let (own, inbox) = (Arc::clone(&stream), Arc::clone(&self.inbox));
            self.inbox.add_sender();
            let reader = thread::Builder::new().name("dgl-receiver".into()).spawn(move || {
                if let Err(fault) = read_frames(&own, stall, &inbox) {
                    inbox.put(Err(fault.context(format!("the sender at {peer}"))), 0);
                }
                _ = own.shutdown(Shutdown::Both);
                inbox.remove_sender();
            });
            readers
                .push((stream, reader.inspect_err(|_| self.inbox.close()).context("cannot start a thread")?));
        }
        Ok(())
    }

    fn accept(&self, address: SocketAddr, senders: usize) -> Result<Vec<(TcpStream, SocketAddr)>> {
        let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        listener.set_nonblocking(true)?;
        let (started, mut connections) = (Instant::now(), Vec::new());
        while connections.len() < senders {
            ensure!(!self.inbox.is_closed(), "the receiver was closed");
            match listener.accept() {
                Ok(connection) => connections.push(connection),
                Err(error)
                    if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) =>
                {
                    return Err(error).with_context(|| format!("cannot accept a sender on {address}"));
                }
                Err(_) if started.elapsed() < self.timeout => thread::sleep(RETRY_INTERVAL),
                Err(_) => {
                    bail!(
                        "waiting on {address} {}, with {} of {senders} senders",
                        timed_out(self.timeout),
                        connections.len()
                    )
                }
            }
        }
        Ok(connections)
    }

    pub(crate) fn receive(&self) -> Result<Frame> {
        match self.process.load(SeqCst) {
            process if process == std::process::id() && !self.readers.lock().is_empty() => {
                self.inbox.take(self.timeout)
            }
            process if process == std::process::id() || process == NOT_LISTENING => {
                bail!("the receiver has no senders; wait for them first")
            }
            _ => bail!("the receiver belongs to the process that this one was forked from"),
        }
    }

    /// Ends the connections, and any call that is waiting.
    pub(crate) fn close(self: &Arc<Self>) {
        if ![NOT_LISTENING, std::process::id()].contains(&self.process.load(SeqCst)) {
            // Its locks and threads are the parent's, so not even dropping it is safe.
            return std::mem::forget(Arc::clone(self));
        }
        self.inbox.close();
        for (stream, reader) in self.readers.lock().drain(..) {
            _ = stream.shutdown(Shutdown::Both);
            _ = reader.join();
        }
    }
}

/// Reads until the connection closes, which is a fault unless an epoch has just ended.
fn read_frames(mut stream: &TcpStream, stall: Duration, inbox: &Inbox) -> Result<()> {
    // Some systems pass the listener's mode on.
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(stall))?;
    let mut is_between_epochs = false;
    loop {
        match stream.peek(&mut [0]) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => continue,
            Ok(0) | Err(_) if is_between_epochs => return Ok(()),
            Ok(0) => bail!("the connection closed before the end of an epoch"),
            arrived => arrived?,
        };
        let (frame, size) =
            Frame::read(&mut stream).map_err(|fault| match fault.downcast_ref::<io::Error>() {
                Some(error) if is_timeout(error) => {
                    anyhow!("a frame is short: the rest of it timed out after {stall:?}")
                }
                Some(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    anyhow!("a frame is short: the connection closed")
                }
                _ => fault,
            })?;
        is_between_epochs = matches!(frame, Frame::EndOfEpoch);
        if !inbox.put(Ok(frame), size) {
            return Ok(());
        }
    }
}
